//! A process that has been started.

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::process::{ExitStatus, Output};

use runq_exec_core::process as native;

use super::pipes::with_reactor;
use super::{ChildStderr, ChildStdin, ChildStdout};
use crate::runtime::IoHandle;

/// A process that has been started. See [`runq_exec_core::process::Child`].
#[derive(Debug)]
pub struct Child {
    native: native::Child,
    io: IoHandle,
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
}

impl Child {
    pub(super) fn new(mut native: native::Child, io: IoHandle) -> Self {
        Self {
            stdin: native.stdin.take().map(|it| ChildStdin(it, io.clone())),
            stdout: native.stdout.take().map(|it| ChildStdout(it, io.clone())),
            stderr: native.stderr.take().map(|it| ChildStderr(it, io.clone())),
            native,
            io,
        }
    }

    pub fn id(&self) -> Option<u32> {
        self.native.id()
    }

    pub fn start_kill(&mut self) -> io::Result<()> {
        self.native.start_kill()
    }

    pub async fn kill(&mut self) -> io::Result<()> {
        self.start_kill()?;
        self.wait().await.map(drop)
    }

    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.native.try_wait()
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.stdin = None;
        anywhere(&self.io, self.native.wait()).await
    }

    pub async fn wait_with_output(self) -> io::Result<Output> {
        let mut native = self.native;
        drop(self.stdin);
        native.stdout = self.stdout.map(|pipe| pipe.0);
        native.stderr = self.stderr.map(|pipe| pipe.0);
        anywhere(&self.io, native.wait_with_output()).await
    }
}

/// A child may be awaited on any executor, even after its runtime has gone.
async fn anywhere<T>(io: &IoHandle, wait: impl Future<Output = T>) -> T {
    let mut wait = pin!(wait);
    poll_fn(|cx| with_reactor(io, cx, |cx| wait.as_mut().poll(cx))).await
}
