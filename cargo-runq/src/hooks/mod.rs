//! What cargo calls back: links to this program, whose names say what to do.
//!
//! Cargo knows only the shadow. Each hook starts a tool or a program as cargo would in the project.

mod compiler;
mod context;
mod runner;
mod script;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;

pub use self::context::{CONTEXT_VARIABLE, Context};
use self::context::{become_program, command};
pub use self::runner::Launch;
use crate::shadow::SCRIPT_HOOK;
use crate::tree::Entry;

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
