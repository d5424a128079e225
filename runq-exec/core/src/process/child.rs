//! A process that has been started.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::process::{self, ExitStatus, Output};
use std::task::{Context, Poll, ready};

use futures_io::AsyncRead;

use super::exit::Exit;
use super::{ChildStderr, ChildStdin, ChildStdout, orphans};
use crate::runq::budget;

/// A process that [`Command::spawn`](super::Command::spawn) has started.
///
/// If it is dropped, the process runs on unless `kill_on_drop` was set. One thread reaps all such
/// processes, so they leave no zombies.
#[derive(Debug)]
pub struct Child {
    /// The pipe to its standard input, if one was asked for.
    pub stdin: Option<ChildStdin>,
    /// The pipe from its standard output, if one was asked for.
    pub stdout: Option<ChildStdout>,
    /// The pipe from its standard error, if one was asked for.
    pub stderr: Option<ChildStderr>,
    process: Process,
    /// Made by the first wait that finds the process still running.
    exit: Option<Exit>,
}

/// The destructor is here and not on `Child`, so that users can move the pipes out of that.
#[derive(Debug)]
struct Process {
    std: process::Child,
    is_reaped: bool,
    kill_on_drop: bool,
}

impl Process {
    fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        let status = self.std.try_wait()?;
        self.is_reaped = status.is_some();
        Ok(status)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Ok(None) = self.try_wait() {
            if self.kill_on_drop {
                let _not_permitted = self.std.kill();
            }
            orphans::adopt(&self.std);
        }
    }
}

impl Child {
    pub(super) fn new(std: process::Child, kill_on_drop: bool) -> io::Result<Self> {
        let mut process = Process {
            std,
            is_reaped: false,
            kill_on_drop,
        };
        let std = &mut process.std;
        Ok(Self {
            stdin: std.stdin.take().map(ChildStdin::from_std).transpose()?,
            stdout: std.stdout.take().map(ChildStdout::from_std).transpose()?,
            stderr: std.stderr.take().map(ChildStderr::from_std).transpose()?,
            process,
            exit: None,
        })
    }

    /// The process id, until a wait has seen the process end. After that, another may have it.
    pub fn id(&self) -> Option<u32> {
        (!self.process.is_reaped).then(|| self.process.std.id())
    }

    /// Sends `SIGKILL` and does not wait. It does nothing to a process that has ended.
    pub fn start_kill(&mut self) -> io::Result<()> {
        self.process.std.kill()
    }

    /// Sends `SIGKILL` and waits for the process to end.
    pub async fn kill(&mut self) -> io::Result<()> {
        self.start_kill()?;
        self.wait().await.map(drop)
    }

    /// The exit status, if the process has ended.
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.process.try_wait()
    }

    /// Closes [`stdin`](Self::stdin), which the process may be waiting on, and waits for it to end.
    /// It may be dropped and called again.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.stdin = None;
        poll_fn(|cx| self.poll_wait(cx)).await
    }

    fn poll_wait(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<ExitStatus>> {
        loop {
            if let Some(status) = self.try_wait()? {
                self.exit = None;
                return budget::spend(cx).map(|()| Ok(status));
            }
            let exit = match &mut self.exit {
                Some(exit) => exit,
                absent => absent.insert(Exit::of(&self.process.std)?),
            };
            ready!(exit.poll(&mut self.process.std, cx))?;
            self.exit = None;
        }
    }

    /// Like [`wait`](Self::wait), and reads both output pipes to their ends meanwhile.
    pub async fn wait_with_output(mut self) -> io::Result<Output> {
        self.stdin = None;
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        // Both at once, or the process could fill one while we wait on the other.
        poll_fn(|cx| {
            let first = poll_to_end(&mut self.stdout, cx, &mut stdout)?;
            ready!(poll_to_end(&mut self.stderr, cx, &mut stderr))?;
            first.map(io::Result::Ok)
        })
        .await?;
        Ok(Output {
            status: self.wait().await?,
            stdout,
            stderr,
        })
    }
}

fn poll_to_end(
    pipe: &mut Option<impl AsyncRead + Unpin>,
    cx: &mut Context<'_>,
    bytes: &mut Vec<u8>,
) -> Poll<io::Result<()>> {
    let mut chunk = [0; 16 << 10];
    while let Some(open) = pipe {
        match ready!(Pin::new(open).poll_read(cx, &mut chunk))? {
            0 => *pipe = None,
            length => bytes.extend_from_slice(&chunk[..length]),
        }
    }
    Poll::Ready(Ok(()))
}
