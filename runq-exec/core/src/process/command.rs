//! What to run, and how.

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, ExitStatus, Output, Stdio};

use super::Child;

/// Describes a process to start, as [`std::process::Command`] does.
#[derive(Debug)]
pub struct Command {
    std: process::Command,
    kill_on_drop: bool,
}

macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident($($value:ident: $type:ty),*);)*) => {$(
        $(#[$doc])*
        pub fn $name(&mut self, $($value: $type),*) -> &mut Self {
            self.std.$name($($value),*);
            self
        }
    )*};
}

impl Command {
    /// Will run `program` with no arguments, in this process's environment and directory.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        process::Command::new(program).into()
    }

    setters! {
        /// Adds an argument. No shell reads it.
        arg(arg: impl AsRef<OsStr>);
        /// Adds arguments.
        args(args: impl IntoIterator<Item = impl AsRef<OsStr>>);
        /// Sets an environment variable.
        env(key: impl AsRef<OsStr>, value: impl AsRef<OsStr>);
        /// Sets environment variables.
        envs(variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>);
        /// Leaves out an environment variable.
        env_remove(key: impl AsRef<OsStr>);
        /// Leaves out all inherited environment variables, and those set so far.
        env_clear();
        /// Sets the working directory.
        current_dir(directory: impl AsRef<Path>);
        /// Says where the standard input comes from.
        stdin(source: impl Into<Stdio>);
        /// Says where the standard output goes.
        stdout(target: impl Into<Stdio>);
        /// Says where the standard error goes.
        stderr(target: impl Into<Stdio>);
        /// Puts the child in a process group, or with 0 in a new one.
        process_group(group: i32);
    }

    /// Whether dropping the [`Child`] kills the process. By default it runs on.
    pub fn kill_on_drop(&mut self, kill_on_drop: bool) -> &mut Self {
        self.kill_on_drop = kill_on_drop;
        self
    }

    /// What [`kill_on_drop`](Self::kill_on_drop) has set.
    pub fn get_kill_on_drop(&self) -> bool {
        self.kill_on_drop
    }

    /// The wrapped command.
    pub fn as_std(&self) -> &process::Command {
        &self.std
    }

    /// The wrapped command, for settings such as `uid` and `pre_exec`.
    pub fn as_std_mut(&mut self) -> &mut process::Command {
        &mut self.std
    }

    /// Unwraps the command, which forgets `kill_on_drop`.
    pub fn into_std(self) -> process::Command {
        self.std
    }

    /// Starts the process. This needs no executor.
    pub fn spawn(&mut self) -> io::Result<Child> {
        Child::new(self.std.spawn()?, self.kill_on_drop)
    }

    /// Starts the process now. The future closes any pipes to it, and waits for it to end.
    pub fn status(&mut self) -> impl Future<Output = io::Result<ExitStatus>> + use<> {
        let child = self.spawn();
        async {
            let mut child = child?;
            (child.stdout, child.stderr) = (None, None);
            child.wait().await
        }
    }

    /// Pipes both outputs, whatever was set, and starts the process now. The future collects them.
    pub fn output(&mut self) -> impl Future<Output = io::Result<Output>> + use<> {
        let child = self.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        async { child?.wait_with_output().await }
    }
}

impl From<process::Command> for Command {
    fn from(std: process::Command) -> Self {
        Self {
            std,
            kill_on_drop: false,
        }
    }
}
