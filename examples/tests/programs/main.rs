//! Runs each example as a user would.

#[cfg(unix)]
mod axum;
#[cfg(unix)]
mod chat;
#[cfg(unix)]
mod echo;
mod game;
mod interleaving;
#[cfg(unix)]
mod server;
#[cfg(unix)]
mod tenants;
mod wordcount;

use std::path::Path;
use std::process::Command;

use runq_exec_tests::with_deadline;

/// What a program did.
struct Outcome {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

fn run(program: &str, arguments: &[&Path]) -> Outcome {
    let mut command = Command::new(program);
    command.args(arguments);
    let output = with_deadline(move || command.output()).unwrap();
    Outcome {
        code: output.status.code(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}
