//! What cargo calls back: links to this program, beside the shadow, whose names say what to do.
//!
//! They replace the shadow's paths with the project's, for the compiler and for what it built.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::tree::Entry;

/// The name of the shadow's folder, which is beside the links.
pub const SHADOW: &str = "shadow";
/// Names the project's own `rustc-workspace-wrapper`, which ours calls.
pub const INNER_WRAPPER: &str = "CARGO_RUNQ_INNER_WRAPPER";

#[derive(Clone, Copy)]
pub enum Hook {
    /// Wraps rustc for the workspace's members.
    Compiler,
    /// Starts a program, a test or a benchmark.
    Runner,
    /// Prints the [`Launch`] that the runner would carry out, as a line of JSON.
    Recorder,
}

/// How to start a program just as cargo would in the project.
#[derive(Clone, Serialize, Deserialize)]
pub struct Launch {
    /// The project's runner if it has one, then the program and its arguments.
    pub words: Vec<OsString>,
    pub cwd: PathBuf,
    /// The whole environment.
    pub environment: Vec<(OsString, OsString)>,
}

impl Hook {
    const ALL: [Self; 3] = [Self::Compiler, Self::Runner, Self::Recorder];

    pub fn link(self, folder: &Path) -> PathBuf {
        folder.join(match self {
            Self::Compiler => "runq-compiler",
            Self::Runner => "runq-runner",
            Self::Recorder => "runq-recorder",
        })
    }
}

impl Launch {
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).current_dir(&self.cwd);
        command.env_clear().envs(self.environment.iter().cloned());
        command
    }
}

pub fn install(folder: &Path) -> Result<()> {
    let link = Entry::Link(env::current_exe()?);
    for hook in Hook::ALL {
        link.write(&hook.link(folder))?;
    }
    Ok(())
}

/// Does a hook's work, if the program was started through one of the links.
pub fn run_if_called() -> Option<Result<ExitCode>> {
    let mut words = env::args_os();
    let link = PathBuf::from(words.next()?);
    let folder = link.parent()?;
    let hook = Hook::ALL.into_iter().find(|it| it.link(folder) == link)?;
    Some(run(hook, &folder.join(SHADOW), words.collect()))
}

fn run(hook: Hook, shadow: &Path, mut words: Vec<OsString>) -> Result<ExitCode> {
    anyhow::ensure!(!words.is_empty(), "there is no program to start");
    let real = |path: &Path| match path.strip_prefix(shadow) {
        Ok(inside) => Path::new("/").join(inside),
        Err(_) => path.to_owned(),
    };
    let mut environment: BTreeMap<_, _> = env::vars_os().collect();
    let inner_wrapper = environment.remove(&OsString::from(INNER_WRAPPER));
    for name in ["CARGO_MANIFEST_DIR", "CARGO_MANIFEST_PATH"] {
        if let Some(value) = environment.get_mut(&OsString::from(name)) {
            *value = real(value.as_ref()).into();
        }
    }
    let mut cwd = env::current_dir()?;
    if let Hook::Compiler = hook {
        words.splice(..0, inner_wrapper);
        words.push(format!("--remap-path-prefix={}=/", shadow.display()).into());
    } else {
        cwd = real(&cwd);
    }
    let launch = Launch {
        words,
        cwd,
        environment: environment.into_iter().collect(),
    };
    if let Hook::Recorder = hook {
        println!("{}", serde_json::to_string(&launch)?);
        return Ok(ExitCode::SUCCESS);
    }
    let error = launch.command().exec();
    Err(error).with_context(|| format!("could not start {}", launch.words[0].display()))
}
