//! Starts what was built, through the user's runner, with nothing of the shadow or the hooks in sight.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::context::{CONTEXT_VARIABLE, Context, become_program, command, set_or_remove};

/// How to start a program just as cargo would in the project.
#[derive(Clone, Serialize, Deserialize)]
pub struct Launch {
    /// The project's runner if it has one, and then the program.
    pub words: Vec<OsString>,
    pub cwd: PathBuf,
    /// The whole environment.
    pub environment: Vec<(OsString, OsString)>,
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

pub(super) fn run(context: &Context, words: &[OsString]) -> Result<ExitCode> {
    let (launch, arguments) = launch(context, words)?;
    become_program(launch.command().args(arguments))
}

/// Leaves out what cargo adds for libtest, such as `--quiet`, as the command has its own console.
pub(super) fn record(context: &Context, words: &[OsString]) -> Result<ExitCode> {
    println!("{}", serde_json::to_string(&launch(context, words)?.0)?);
    Ok(ExitCode::SUCCESS)
}

/// The launch, and the program's arguments.
fn launch<'a>(context: &Context, words: &'a [OsString]) -> Result<(Launch, &'a [OsString])> {
    let [platform, program, arguments @ ..] = words else {
        bail!("there is no program to start");
    };
    let runner = context.runners.get(&*platform.to_string_lossy());
    let words = Vec::from_iter(runner.into_iter().flatten().chain([program]).cloned());
    let mut changes = command(&words)?;
    context.name_real_manifest(changes.env_remove(CONTEXT_VARIABLE));
    // The program may run a cargo of its own.
    for (name, value) in &context.variables {
        set_or_remove(&mut changes, name, value.as_ref());
    }
    let mut environment = BTreeMap::from_iter(env::vars_os());
    for (name, value) in changes.get_envs() {
        environment.remove(name);
        environment.extend(value.map(|value| (name.into(), value.into())));
    }
    let launch = Launch {
        words,
        cwd: context.real_path(&env::current_dir()?),
        environment: environment.into_iter().collect(),
    };
    Ok((launch, arguments))
}
