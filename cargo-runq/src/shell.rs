//! Messages in cargo's style, on the standard error.

use std::fmt::Display;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, thread};

use anstream::ColorChoice;
use anstyle::{AnsiColor, Style};

use crate::arguments::CargoArguments;

pub const GOOD: Style = AnsiColor::BrightGreen.on_default().bold();
pub const BAD: Style = AnsiColor::BrightRed.on_default().bold();
pub const NOTABLE: Style = AnsiColor::Yellow.on_default().bold();

static QUIET: AtomicBool = AtomicBool::new(false);

/// Follows cargo's `--color` and `--quiet`.
pub fn configure(arguments: &CargoArguments) {
    let flag = arguments.values("--color").last().map(ToOwned::to_owned);
    if let Some(when) = flag.or_else(|| env::var_os("CARGO_TERM_COLOR")) {
        set_colour(&when.to_string_lossy());
    }
    QUIET.store(arguments.has(&["-q", "--quiet"]), Ordering::Relaxed);
}

pub fn be_quiet() {
    QUIET.store(true, Ordering::Relaxed);
}

pub fn set_colour(when: &str) {
    match when {
        "always" => ColorChoice::Always.write_global(),
        "never" => ColorChoice::Never.write_global(),
        _ => {}
    }
}

pub fn is_quiet() -> bool {
    QUIET.load(Ordering::Relaxed)
}

/// Prints a line. A closed pipe is no reason to stop.
pub fn line(text: impl Display) {
    _ = anstream::stderr().write_all(format!("{text}\n").as_bytes());
}

pub fn labelled(style: Style, label: &str, text: impl Display) {
    line(format_args!("{style}{label:>12}{style:#} {text}"));
}

pub fn status(label: &str, text: impl Display) {
    if !is_quiet() {
        labelled(GOOD, label, text);
    }
}

/// Does `work`, with a status line if that takes over a second.
pub fn status_if_slow<T>(label: &str, text: &str, work: impl FnOnce() -> T) -> T {
    thread::scope(|scope| {
        let (_working, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            if ended.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
                status(label, text);
            }
        });
        work()
    })
}

pub fn warning(text: impl Display) {
    if !is_quiet() {
        urgent_warning(text);
    }
}

/// One that `--quiet` does not hide.
pub fn urgent_warning(text: impl Display) {
    line(format_args!("{NOTABLE}warning{NOTABLE:#}: {text}"));
}

pub fn error(text: impl Display) {
    line(format_args!("{BAD}error{BAD:#}: {text}"));
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
