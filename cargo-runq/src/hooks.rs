//! What cargo calls back: links to this program, beside the shadow, whose names say what to do.
//!
//! They replace the shadow's paths with the project's, for the compiler and for what it built.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::instrument;
use crate::project::folder_of;
use crate::tree::Entry;

/// The name of the shadow's folder, which is beside the links.
pub const SHADOW: &str = "shadow";
/// Starts the name of a variable that holds the user's value of another, or is empty if it had none.
const STASH: &str = "CARGO_RUNQ_USERS_";

pub const MEMBERS_WRAPPER: Wrapper = Wrapper {
    hook: Hook::Compiler,
    key: "build.rustc-workspace-wrapper",
    variable: "RUSTC_WORKSPACE_WRAPPER",
};
pub const EVERY_WRAPPER: Wrapper = Wrapper {
    hook: Hook::Instrumenter,
    key: "build.rustc-wrapper",
    variable: "RUSTC_WRAPPER",
};

/// One of cargo's two wrappers of rustc. Ours takes the place of the user's, and calls it.
pub struct Wrapper {
    pub hook: Hook,
    pub key: &'static str,
    /// The variable that outranks the key.
    pub variable: &'static str,
}

#[derive(Clone, Copy)]
pub enum Hook {
    /// Wraps rustc for the workspace's members.
    Compiler,
    /// Wraps rustc for every package, to add the flags of [`instrument`].
    Instrumenter,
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
    const ALL: [Self; 4] = [
        Self::Compiler,
        Self::Instrumenter,
        Self::Runner,
        Self::Recorder,
    ];

    pub fn link(self, folder: &Path) -> PathBuf {
        folder.join(match self {
            Self::Compiler => "runq-compiler",
            Self::Instrumenter => "runq-instrumenter",
            Self::Runner => "runq-runner",
            Self::Recorder => "runq-recorder",
        })
    }
}

impl Wrapper {
    fn users(&self) -> Option<OsString> {
        env::var_os(format!("{STASH}{}", self.variable)).filter(|it| !it.is_empty())
    }
}

impl Launch {
    pub fn variable(&self, name: &str) -> Option<OsString> {
        let found = self.environment.iter().find(|(it, _)| it == name);
        found.map(|(_, value)| value.clone())
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).current_dir(&self.cwd);
        command.env_clear().envs(self.environment.iter().cloned());
        command
    }
}

/// Hides the variable `name` from `cargo`. The programs that it runs get the user's value back.
pub fn stash(cargo: &mut Command, name: &str, users: Option<OsString>) {
    cargo
        .env_remove(name)
        .env(format!("{STASH}{name}"), users.unwrap_or_default());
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
    let mut cwd = env::current_dir()?;
    match hook {
        Hook::Compiler => {
            words.splice(..0, MEMBERS_WRAPPER.users());
            words.push(format!("--remap-path-prefix={}=/", shadow.display()).into());
        }
        Hook::Instrumenter => {
            words.extend(instrument::flags(&words, folder_of(shadow)));
            words.splice(..0, EVERY_WRAPPER.users());
        }
        Hook::Runner | Hook::Recorder => {
            cwd = real(&cwd);
            // The program may run a cargo of its own.
            for (stash, users) in env::vars_os() {
                if let Some(name) = stash.to_str().and_then(|it| it.strip_prefix(STASH)) {
                    environment.remove(OsStr::new(name));
                    environment.remove(&stash);
                    environment.extend((!users.is_empty()).then(|| (name.into(), users)));
                }
            }
        }
    }
    for name in ["CARGO_MANIFEST_DIR", "CARGO_MANIFEST_PATH"] {
        if let Some(value) = environment.get_mut(OsStr::new(name)) {
            *value = real(value.as_ref()).into();
        }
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
