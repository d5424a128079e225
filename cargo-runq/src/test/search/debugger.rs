//! Attaches gdb or lldb to the process of a replay.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::settings::Stops;

const VARIABLE: &str = "RUNQ_DEBUGGER";
/// rustup's `rust-gdb` and `rust-lldb` only wrap these, and exist even where they do not.
const DEBUGGERS: [&str; 2] = ["gdb", "lldb"];
/// std calls the first for each panic, and the harness has the other two.
const BREAKPOINTS: [&str; 3] = ["rust_panic", "runq_failure", "runq_deviation"];

/// At each stop, selects the innermost frame whose source is neither std's, a dependency's nor ours.
const SELECT_OWN_FRAME: &str = r"
def runq_select(event):
    frame = gdb.newest_frame()
    while frame:
        source = frame.find_sal().symtab
        path = source.fullname() if source else ''
        if path.endswith('.rs') and not any(it in path for it in ('/rustc/', '/rustlib/', '/registry/src/', '/runq/crates/', '/runq_entries.rs')):
            frame.select()
            return gdb.execute('frame')
        frame = frame.older()
gdb.events.stop.connect(runq_select)";

pub fn find_debugger() -> Result<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let find = |name: &Path| {
        let folders = env::split_paths(&path).chain([PathBuf::new()]);
        folders.map(|it| it.join(name)).find(|it| it.is_file())
    };
    match env::var_os(VARIABLE) {
        Some(name) => find(name.as_ref())
            .with_context(|| format!("{VARIABLE} names {name:?}, which was not found")),
        None => (DEBUGGERS.iter().find_map(|it| find(it.as_ref())))
            .context("`--debug` needs gdb or lldb, and found neither in PATH"),
    }
}

/// Has the debugger attach to `process`, and run it to the first of its `stops`.
pub fn attach(process: u32, stops: Stops) -> Result<Command> {
    let program = find_debugger()?;
    let is_lldb = (program.file_name()).is_some_and(|it| it.to_string_lossy().contains("lldb"));
    let names = &BREAKPOINTS[..if stops == Stops::Deviations { 3 } else { 2 }];
    // The harness traps system calls by that signal.
    let (option, start, breakpoint) = match is_lldb {
        true => (
            "-o",
            [
                "process handle -p true -s false -n false SIGSYS",
                "settings set auto-confirm true",
            ],
            "breakpoint set -r",
        ),
        false => (
            "-ex",
            [
                "handle SIGSYS pass nostop noprint",
                "set print thread-events off",
            ],
            "break",
        ),
    };
    let breakpoints = names.iter().map(|name| match is_lldb {
        true => format!("{breakpoint} (^|::){name}$"),
        false => format!("{breakpoint} {name}"),
    });
    let mut commands = Vec::from_iter(start.map(String::from).into_iter().chain(breakpoints));
    let mut debugger = Command::new(program);
    if !is_lldb {
        debugger.arg("-q");
        commands.push(format!("python exec({SELECT_OWN_FRAME:?})"));
    }
    debugger.arg("-p").arg(process.to_string());
    for command in commands.iter().map(String::as_str).chain(["continue"]) {
        debugger.args([option, command]);
    }
    Ok(debugger)
}
