//! Starting cargo, rustc and this program.

use std::path::Path;
use std::process::Command;
use std::{env, io};

use anyhow::{Context, Result, bail};
use cargo_metadata::{Metadata, MetadataCommand};

pub fn plain_cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// Cargo always runs in the user's directory, where it finds their config and their toolchain.
pub fn cargo(subcommand: &str, manifest: &Path) -> Command {
    let mut command = plain_cargo();
    command.arg(subcommand).arg("--manifest-path").arg(manifest);
    command
}

/// This program, even if an install has replaced its file since it started.
pub fn own_program() -> io::Result<Command> {
    match cfg!(target_os = "linux") {
        true => Ok(Command::new("/proc/self/exe")),
        false => env::current_exe().map(Command::new),
    }
}

/// Runs a tool out of sight, and returns what it printed. Its complaint becomes the error.
pub fn output(tool: &mut Command) -> Result<String> {
    let output = tool.output().with_context(|| could_not_start(tool))?;
    if !output.status.success() {
        let printed = String::from_utf8_lossy(&output.stderr);
        let printed = anstream::adapter::strip_str(&printed).to_string();
        let complaint = printed.split_once("error: ").map(|(_, rest)| rest);
        bail!("{}", complaint.unwrap_or(&printed).trim_end());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn metadata(cargo: &mut Command) -> Result<Metadata> {
    let json = output(cargo.arg("--format-version=1"))?;
    Ok(MetadataCommand::parse(json)?)
}

pub fn could_not_start(tool: &Command) -> String {
    format!("could not start {}", tool.get_program().display())
}
