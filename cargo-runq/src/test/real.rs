//! Runs a test once, on real time, sockets and threads.

use std::io::{self, Read, Seek};
use std::process::{ExitStatus, Stdio};

use super::outcome::{Outcome, Verdict};
use super::process::Processes;
use super::suite::Test;

/// Returns `None` if the command was interrupted.
pub fn run(test: &Test, processes: &Processes, captures: bool) -> Option<Verdict> {
    let (reason, output) = match execute(test, processes, captures).transpose()? {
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

fn execute(
    test: &Test,
    processes: &Processes,
    captures: bool,
) -> io::Result<Option<(ExitStatus, String)>> {
    let mut command = test.command();
    command.stdin(Stdio::null());
    // A pipe would stay open for as long as any process that the test left behind.
    let mut file = tempfile::tempfile()?;
    if captures {
        command.stdout(file.try_clone()?).stderr(file.try_clone()?);
    }
    let Some(status) = processes.run(&mut command)? else {
        return Ok(None);
    };
    let mut output = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut output)?;
    Ok(Some((
        status,
        String::from_utf8_lossy(&output).into_owned(),
    )))
}

/// How the process ended, and its last panic if it printed one.
fn reason(status: ExitStatus, output: &str) -> String {
    let ending = format!("the test ended with {status}");
    match output.rfind("panicked at ") {
        Some(start) => {
            let panic: Vec<_> = output[start..].lines().take(2).collect();
            format!("{ending}; it {}", panic.join(" "))
        }
        None => ending,
    }
}
