//! Runs a test once, on real time, sockets and threads.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use super::outcome::{Outcome, Verdict};
use super::output;
use super::process::Processes;
use super::suite::Test;

/// Returns `None` if the run was stopped.
pub fn run(test: &Test, processes: &Processes, captures: bool) -> Option<Verdict> {
    run_within(test, processes, captures, None)
}

fn run_within(
    test: &Test,
    processes: &Processes,
    captures: bool,
    limit: Option<Duration>,
) -> Option<Verdict> {
    let (reason, output) = match execute(test, processes, captures, limit).transpose()? {
        Ok((status, output)) if status.success() => (None, output),
        Ok((status, output)) => (Some(reason(status, &output)), output),
        Err(error) => (
            Some(format!("could not run the test: {error}")),
            String::new(),
        ),
    };
    let outcome = if reason.is_some() {
        Outcome::Failed
    } else {
        Outcome::Passed
    };
    Some(Verdict {
        reason,
        output,
        ..Verdict::new(outcome, 1)
    })
}

/// Runs a test for real in place of a search. If it passes, it is unsimulated because of `cause`.
pub fn run_instead(
    test: &Test,
    processes: &Processes,
    cause: &str,
    limit: Option<Duration>,
) -> Option<Verdict> {
    let mut verdict = run_within(test, processes, true, limit)?;
    verdict.reason = Some(match verdict.reason {
        Some(failure) => format!("{failure} (it ran for real, as {cause})"),
        None => cause.to_owned(),
    });
    if verdict.outcome == Outcome::Passed {
        verdict.outcome = Outcome::Unsimulated;
    }
    Some(verdict)
}

fn execute(
    test: &Test,
    processes: &Processes,
    captures: bool,
    limit: Option<Duration>,
) -> io::Result<Option<(ExitStatus, String)>> {
    let mut command = test.command();
    command.stdin(Stdio::null());
    // A pipe would stay open for as long as any process that the test left behind.
    let mut file = tempfile::tempfile_in(processes.scratch())?;
    if captures {
        command.stdout(file.try_clone()?).stderr(file.try_clone()?);
    }
    let Some(status) = processes.run(&mut command, limit)? else {
        return Ok(None);
    };
    Ok(Some((status, output::read(&mut file, &test.name)?)))
}

/// Why the test failed, in one line.
fn reason(status: ExitStatus, output: &str) -> String {
    let from = |mark: &str, count: usize| {
        let lines = output[output.rfind(mark)?..].lines().take(count);
        Some(Vec::from_iter(lines).join(" "))
    };
    // libtest ends so after any failure that it has judged itself.
    let judged = (status.code() == Some(101)).then(|| {
        from("test did not panic as expected", 1)
            .or_else(|| from("panic did not contain expected string", 1))
            .or_else(|| from("\nError: ", 2).map(|it| format!("the test returned{it}")))
            .or_else(|| output.starts_with("Error: ").then(|| from("Error: ", 1))?)
            .or_else(|| from("panicked at ", 2))
    });
    judged
        .flatten()
        .unwrap_or_else(|| format!("the test's process ended with {status}"))
}
