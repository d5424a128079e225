//! `cargo runq` builds an unchanged tokio project on runq-exec.
//!
//! The project's manifests must not change, so the command builds a [`shadow`] of the workspace, in
//! which generated [`crates`] stand in for tokio and runq-exec. The [`hooks`] run the compiler, build
//! scripts and the built programs in the project itself.

#![deny(unsafe_code)]

mod arguments;
mod build;
mod cli;
mod config;
mod crates;
mod harness;
mod hooks;
mod instrument;
mod janitor;
#[cfg_attr(
    not(all(
        target_os = "linux",
        target_env = "gnu",
        any(target_arch = "x86_64", target_arch = "aarch64")
    )),
    path = "journal/absent.rs"
)]
mod journal;
mod manifest;
mod project;
mod resolve;
mod rustc;
mod settings;
mod shadow;
mod shell;
mod test;
mod tool;
mod tree;

use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::arguments::CargoArguments;
use crate::build::{Build, Kind};
use crate::cli::Action;
use crate::project::Project;

/// Cargo's exit status after an error of its own.
const CARGO_ERROR: u8 = 101;

fn main() -> ExitCode {
    if let Some(result) = janitor::run_if_called().or_else(hooks::run_if_called) {
        return exit(result, CARGO_ERROR);
    }
    let (action, arguments) = cli::parse();
    shell::configure(&arguments);
    let subcommand = match action {
        Action::Run => "run",
        Action::Build => "build",
        Action::Check => "check",
        Action::Bench => "bench",
        Action::Test(options) => return exit(test::run(&options, arguments), test::NOTHING_RAN),
    };
    exit(become_cargo(subcommand, arguments), CARGO_ERROR)
}

/// Cargo takes over the process, so signals, the terminal and the exit status are its own.
fn become_cargo(subcommand: &str, arguments: CargoArguments) -> Result<ExitCode> {
    let build = Build::prepare(Project::find(&arguments)?, arguments, Kind::Plain, false)?;
    let mut cargo = build.cargo(subcommand, hooks::Hook::Runner)?;
    Err(cargo.args(&build.arguments.trailing).exec()).context("could not start cargo")
}

fn exit(result: Result<ExitCode>, status_of_error: u8) -> ExitCode {
    result.unwrap_or_else(|error| {
        shell::error(format_args!("{error:#}"));
        status_of_error.into()
    })
}
