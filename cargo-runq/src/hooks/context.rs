//! What the hooks know of the build, and how they start a program.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

use crate::instrument::Instrumentation;
use crate::{shadow, tool};

/// Holds the [`Context`], as JSON.
pub const CONTEXT_VARIABLE: &str = "__CARGO_RUNQ_CONTEXT";

#[derive(Serialize, Deserialize)]
pub struct Context {
    pub shadow: PathBuf,
    /// The folder of the generated crates.
    pub store: PathBuf,
    /// The real workspace's root.
    pub root: PathBuf,
    /// The folders inside the root whose packages are reached by path, but are no members.
    pub inner_packages: Vec<PathBuf>,
    /// What cargo takes for the wrapper of members. The hooks put the user's in its place.
    pub member_mark: PathBuf,
    pub workspace_wrapper: Option<PathBuf>,
    pub wrapper: Option<PathBuf>,
    pub rustdoc: PathBuf,
    /// The user's runner for each platform, which may have no words.
    pub runners: BTreeMap<String, Vec<OsString>>,
    /// The user's value of each variable that cargo was given another of.
    pub variables: BTreeMap<String, Option<OsString>>,
    pub instrumentation: Option<Instrumentation>,
}

impl Context {
    pub(super) fn read() -> Result<Self> {
        let json = env::var(CONTEXT_VARIABLE).context("only `cargo runq` can use this build")?;
        Ok(serde_json::from_str(&json)?)
    }

    /// The project's own path for one that may be in the shadow.
    pub(super) fn real_path(&self, path: &Path) -> PathBuf {
        shadow::real_path(&self.shadow, path).unwrap_or(path.to_owned())
    }

    /// Has `command` find the real manifest through cargo's variables.
    pub(super) fn name_real_manifest(&self, command: &mut Command) {
        for name in ["CARGO_MANIFEST_DIR", "CARGO_MANIFEST_PATH"] {
            command.envs(env::var_os(name).map(|it| (name, self.real_path(it.as_ref()))));
        }
    }
}

pub(super) fn command(words: &[OsString]) -> Result<Command> {
    let (program, arguments) = words.split_first().context("there is nothing to start")?;
    let mut command = Command::new(program);
    command.args(arguments);
    Ok(command)
}

pub(super) fn become_program(command: &mut Command) -> Result<ExitCode> {
    Err(command.exec()).with_context(|| tool::could_not_start(command))
}

/// Ends as a child did, so that cargo can say how.
pub(super) fn end_like(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    status
        .code()
        .map_or(ExitCode::FAILURE, |it| (it as u8).into())
}

pub(super) fn set_or_remove(command: &mut Command, name: &str, value: Option<impl AsRef<OsStr>>) {
    match value {
        Some(value) => command.env(name, value),
        None => command.env_remove(name),
    };
}
