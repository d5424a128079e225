//! `cargo runq test`: selects tests, runs them side by side, and reports on them.

mod console;
mod outcome;
mod process;
mod real;
mod report;
mod suite;

use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;

use self::console::Console;
use self::outcome::{Outcome, Verdict};
use self::process::Processes;
use self::report::Report;
use self::suite::{Suite, Test};
use crate::arguments::CargoArguments;
use crate::build::{self, Build};
use crate::cli::{LibtestOptions, TestOptions};
use crate::hooks::Hook;
use crate::shell;

const A_TEST_FAILED: u8 = 1;
pub const NOTHING_RAN: u8 = 2;
const REDRAW_INTERVAL: Duration = Duration::from_millis(200);

enum Event {
    Started(usize),
    /// `None` if the test was interrupted.
    Ended(usize, Option<Verdict>, Duration),
}

pub fn run(options: &TestOptions, mut arguments: CargoArguments) -> Result<ExitCode> {
    ensure!(
        options.real,
        "this version cannot search tests; run each once with `--real`"
    );
    if arguments.has(&["--doc"]) {
        return run_doc_tests(options, arguments);
    }
    let libtest = LibtestOptions::parse_from(arguments.trailing.iter().filter(|it| *it != "--"));
    if let Some(when) = libtest.color {
        shell::set_colour(&when.to_string());
    }
    let mut report = Report::create(options.report.as_deref())?;
    let only_builds = arguments.has(&["--no-run"]);
    arguments.remove(&["--no-run", "--no-fail-fast", "--message-format"]);
    let build = Build::prepare(arguments, &build::Options::default())?;
    let built = suite::compile(&build)?;
    if only_builds {
        return Ok(ExitCode::SUCCESS);
    }
    let suite = Suite::list(&build, &built)?;
    let tests: Vec<_> = suite
        .tests
        .iter()
        .filter(|it| is_selected(it, &libtest))
        .collect();
    if libtest.list {
        let mut stdout = io::stdout();
        _ = tests
            .iter()
            .try_for_each(|it| writeln!(stdout, "{}: test", it.name));
        return Ok(ExitCode::SUCCESS);
    }

    let threads = thread_count(options, &libtest, &tests)?;
    let processes = Processes::new()?;
    let mut console = Console::start(&suite, &tests, &libtest);
    let judge = |test: &Test| {
        if test.is_ignored && !libtest.ignored && !libtest.include_ignored {
            return Some(Verdict::ignored());
        }
        real::run(test, &processes, !libtest.no_capture)
    };
    run_side_by_side(&tests, threads, judge, &mut console, &mut report);
    console.finish();
    processes.exit_if_interrupted();
    report.finish()?;
    Ok(match console.count(Outcome::Failed) {
        0 => ExitCode::SUCCESS,
        _ => A_TEST_FAILED.into(),
    })
}

/// rustdoc builds and runs these itself, so there is no list of them to report on.
fn run_doc_tests(options: &TestOptions, arguments: CargoArguments) -> Result<ExitCode> {
    ensure!(
        options.report.is_none(),
        "`--report` does not cover doc tests"
    );
    let build = Build::prepare(arguments, &build::Options::default())?;
    let mut cargo = build.cargo("test", Hook::Runner)?;
    if let Some(threads) = options.test_threads {
        cargo.env("RUST_TEST_THREADS", threads.to_string());
    }
    let status = cargo.args(&build.arguments.trailing).status()?;
    Ok(if status.success() { 0 } else { A_TEST_FAILED }.into())
}

fn is_selected(test: &Test, options: &LibtestOptions) -> bool {
    let matches = |filter: &String| match options.exact {
        true => test.name == *filter,
        false => test.name.contains(filter),
    };
    (options.filters.is_empty() || options.filters.iter().any(matches))
        && !options.skip.iter().any(matches)
        && (test.is_ignored || !options.ignored)
}

fn thread_count(options: &TestOptions, libtest: &LibtestOptions, tests: &[&Test]) -> Result<usize> {
    if libtest.no_capture {
        return Ok(1);
    }
    if let Some(count) = libtest.test_threads.or(options.test_threads) {
        return Ok(count.get());
    }
    // The tests' environment has what cargo's config sets, too.
    let mut environment = tests
        .iter()
        .take(1)
        .flat_map(|it| &it.binary.launch.environment);
    let count = match environment.find(|(name, _)| name == "RUST_TEST_THREADS") {
        Some((_, value)) => parse_count(value)?,
        None => thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
    };
    Ok(count.get())
}

fn parse_count(value: &OsString) -> Result<NonZeroUsize> {
    let count = value.to_str().and_then(|it| it.parse().ok());
    count.with_context(|| format!("RUST_TEST_THREADS must be a positive number, not {value:?}"))
}

/// Calls `judge` for each test, until it returns `None` for one that was interrupted.
fn run_side_by_side(
    tests: &[&Test],
    threads: usize,
    judge: impl Fn(&Test) -> Option<Verdict> + Sync,
    console: &mut Console<'_>,
    report: &mut Report,
) {
    let queue = Mutex::new(0..tests.len());
    let next = || queue.lock().ok()?.next();
    // With no buffer, a test's line is printed before the next test can print anything.
    let (sender, events) = mpsc::sync_channel(0);
    thread::scope(|scope| {
        for sender in vec![sender; threads.min(tests.len())] {
            let judge = &judge;
            scope.spawn(move || {
                while let Some(index) = next() {
                    _ = sender.send(Event::Started(index));
                    let start = Instant::now();
                    let verdict = judge(tests[index]);
                    let is_interrupted = verdict.is_none();
                    _ = sender.send(Event::Ended(index, verdict, start.elapsed()));
                    if is_interrupted {
                        break;
                    }
                }
            });
        }
        loop {
            match events.recv_timeout(REDRAW_INTERVAL) {
                Ok(Event::Started(index)) => console.started(index),
                Ok(Event::Ended(index, None, _)) => console.interrupted(index),
                Ok(Event::Ended(index, Some(verdict), time)) => {
                    report.add(tests[index], &verdict);
                    console.ended(index, &verdict, time);
                }
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                Err(mpsc::RecvTimeoutError::Disconnected) => break,
            }
            console.redraw();
        }
    });
}
