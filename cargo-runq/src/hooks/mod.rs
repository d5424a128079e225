//! What cargo calls back: links to this program, whose names say what to do.
//!
//! Cargo knows only the shadow. Each hook starts a tool or a program as cargo would in the project.

mod compiler;
mod runner;
mod script;

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

pub use self::runner::Launch;
use crate::instrument::Instrumentation;
use crate::shadow::{self, SCRIPT_HOOK};
use crate::tool;
use crate::tree::Entry;

/// Holds the [`Context`], as JSON.
pub const CONTEXT_VARIABLE: &str = "__CARGO_RUNQ_CONTEXT";

#[derive(Clone, Copy)]
pub enum Hook {
    /// Wraps rustc for every package.
    Compiler,
    /// Stands for rustdoc.
    Rustdoc,
    /// Starts a build script.
    Script,
    /// Starts a program, a test or a benchmark. Its first argument is the platform.
    Runner,
    /// Prints the [`Launch`] that the runner would carry out, as a line of JSON.
    Recorder,
}

/// What the hooks know of the build.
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

impl Hook {
    /// The shadow has the links for build scripts.
    const INSTALLED: [Self; 4] = [Self::Compiler, Self::Rustdoc, Self::Runner, Self::Recorder];

    pub fn link(self, folder: &Path) -> PathBuf {
        folder.join(match self {
            Self::Compiler => "runq-compiler",
            Self::Rustdoc => "runq-rustdoc",
            Self::Script => SCRIPT_HOOK,
            Self::Runner => "runq-runner",
            Self::Recorder => "runq-recorder",
        })
    }
}

impl Context {
    fn read() -> Result<Self> {
        let json = env::var(CONTEXT_VARIABLE).context("only `cargo runq` can use this build")?;
        Ok(serde_json::from_str(&json)?)
    }

    /// The project's own path for one that may be in the shadow.
    fn real_path(&self, path: &Path) -> PathBuf {
        shadow::real_path(&self.shadow, path).unwrap_or(path.to_owned())
    }

    /// Has `command` find the real manifest through cargo's variables.
    fn name_real_manifest(&self, command: &mut Command) {
        for name in ["CARGO_MANIFEST_DIR", "CARGO_MANIFEST_PATH"] {
            command.envs(env::var_os(name).map(|it| (name, self.real_path(it.as_ref()))));
        }
    }
}

/// Makes the links in `folder`. The mark is one too, as cargo caches nothing of a missing wrapper.
pub fn install(folder: &Path, member_mark: &Path) -> Result<()> {
    let link = Entry::Link(env::current_exe()?);
    for hook in Hook::INSTALLED {
        link.write(&hook.link(folder))?;
    }
    Ok(link.write(member_mark)?)
}

/// Does a hook's work, if the program was started through one of the links.
pub fn run_if_called() -> Option<Result<ExitCode>> {
    let mut words = env::args_os();
    let link = PathBuf::from(words.next()?);
    let folder = link.parent()?;
    let mut hooks = Hook::INSTALLED.into_iter().chain([Hook::Script]);
    let hook = hooks.find(|it| it.link(folder) == link)?;
    Some(run(hook, words.collect()))
}

fn run(hook: Hook, words: Vec<OsString>) -> Result<ExitCode> {
    let context = Context::read();
    match hook {
        // A build script may keep the wrapper and clear the rest of its environment.
        Hook::Compiler if context.is_err() => become_program(&mut command(&words)?),
        Hook::Compiler => compiler::rustc(&context?, words),
        Hook::Rustdoc => compiler::rustdoc(&context?, words),
        Hook::Script => script::run(&context?, &words),
        Hook::Runner => runner::run(&context?, &words),
        Hook::Recorder => runner::record(&context?, &words),
    }
}

fn command(words: &[OsString]) -> Result<Command> {
    let (program, arguments) = words.split_first().context("there is nothing to start")?;
    let mut command = Command::new(program);
    command.args(arguments);
    Ok(command)
}

fn become_program(command: &mut Command) -> Result<ExitCode> {
    Err(command.exec()).with_context(|| tool::could_not_start(command))
}

/// Ends as a child did, so that cargo can say how.
fn end_like(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    status
        .code()
        .map_or(ExitCode::FAILURE, |it| (it as u8).into())
}

fn set_or_remove(command: &mut Command, name: &str, value: Option<impl AsRef<OsStr>>) {
    match value {
        Some(value) => command.env(name, value),
        None => command.env_remove(name),
    };
}
