//! Runs a program as a user would.

use std::path::Path;
use std::process::Command;

use crate::with_deadline;

/// What a program did.
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs `program` to its end, with a deadline.
pub fn run(program: &str, arguments: &[&Path]) -> Outcome {
    let mut command = Command::new(program);
    command.args(arguments);
    let output = with_deadline(move || command.output()).unwrap();
    Outcome {
        code: output.status.code(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}
