//! What to run, and how.

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, ExitStatus, Output, Stdio};

use runq_exec_core::process as native;

use super::Child;
use crate::runtime::require_io;

/// Describes a process to start.
#[derive(Debug)]
pub struct Command(native::Command);

macro_rules! setters {
    ($($name:ident $(<$($param:ident: $bound:path),*>)? ($($value:ident: $type:ty),*);)*) => {$(
        pub fn $name $(<$($param: $bound),*>)? (&mut self, $($value: $type),*) -> &mut Self {
            self.as_std_mut().$name($($value),*);
            self
        }
    )*};
}

impl Command {
    pub fn new<S: AsRef<OsStr>>(program: S) -> Self {
        Self(native::Command::new(program))
    }

    setters! {
        arg<S: AsRef<OsStr>>(arg: S);
        arg0<S: AsRef<OsStr>>(arg: S);
        args<I: IntoIterator<Item = S>, S: AsRef<OsStr>>(args: I);
        env<K: AsRef<OsStr>, V: AsRef<OsStr>>(key: K, value: V);
        envs<I: IntoIterator<Item = (K, V)>, K: AsRef<OsStr>, V: AsRef<OsStr>>(variables: I);
        env_remove<K: AsRef<OsStr>>(key: K);
        env_clear();
        current_dir<P: AsRef<Path>>(directory: P);
        stdin<T: Into<Stdio>>(source: T);
        stdout<T: Into<Stdio>>(target: T);
        stderr<T: Into<Stdio>>(target: T);
        uid(id: u32);
        gid(id: u32);
        process_group(group: i32);
    }

    /// # Safety
    /// As for [`CommandExt::pre_exec`].
    #[allow(unsafe_code)]
    pub unsafe fn pre_exec<F>(&mut self, f: F) -> &mut Self
    where
        F: FnMut() -> io::Result<()> + Send + Sync + 'static,
    {
        // SAFETY: The caller makes the same promise.
        unsafe { self.as_std_mut().pre_exec(f) };
        self
    }

    pub fn kill_on_drop(&mut self, kill_on_drop: bool) -> &mut Self {
        self.0.kill_on_drop(kill_on_drop);
        self
    }

    pub fn get_kill_on_drop(&self) -> bool {
        self.0.get_kill_on_drop()
    }

    pub fn as_std(&self) -> &process::Command {
        self.0.as_std()
    }

    pub fn as_std_mut(&mut self) -> &mut process::Command {
        self.0.as_std_mut()
    }

    pub fn into_std(self) -> process::Command {
        self.0.into_std()
    }

    pub fn spawn(&mut self) -> io::Result<Child> {
        // First, since a command that cannot start is an error even outside a runtime.
        let child = self.0.spawn()?;
        let io = require_io();
        io.check()?;
        Ok(Child::new(child, io))
    }

    pub fn status(&mut self) -> impl Future<Output = io::Result<ExitStatus>> + use<> {
        let child = self.spawn();
        async {
            let mut child = child?;
            (child.stdout, child.stderr) = (None, None);
            child.wait().await
        }
    }

    pub fn output(&mut self) -> impl Future<Output = io::Result<Output>> + use<> {
        let child = self.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        async { child?.wait_with_output().await }
    }
}

impl From<process::Command> for Command {
    fn from(command: process::Command) -> Self {
        Self(command.into())
    }
}
