//! Learning that a process has ended, with no signal handler.

use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::pin::Pin;
use std::process::Child;
use std::task::{Context, Poll, ready};
use std::thread;

use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

use crate::io::Async;
use crate::tag::{Tags, Wait};

/// The wait for one child's end.
#[derive(Debug)]
pub(super) enum Exit {
    /// It becomes readable then.
    Descriptor(Async<OwnedFd>),
    /// A thread waits, where the OS has no such descriptor or none is free.
    Thread(Wait<()>),
}

impl Exit {
    /// The child must not have been reaped.
    pub(super) fn of(child: &Child) -> io::Result<Self> {
        match descriptor(child).and_then(Async::new) {
            Ok(descriptor) => Ok(Self::Descriptor(descriptor)),
            Err(_) => Self::on_thread(child),
        }
    }

    /// Not on the blocking pool, which children that live long would fill.
    fn on_thread(child: &Child) -> io::Result<Self> {
        let (pid, ends) = (Pid::from_child(child), Tags::new());
        let end = ends.wait(());
        thread::Builder::new()
            .name("runq-child".into())
            .spawn(move || {
                let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
                let _already_reaped = retry_on_intr(|| waitid(WaitId::Pid(pid), options));
                ends.signal(&());
            })?;
        Ok(Self::Thread(end))
    }

    /// Waits until `child` has ended. It must not be polled again after that.
    pub(super) fn poll(&mut self, child: &mut Child, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        match self {
            Self::Thread(end) => Pin::new(end).poll(cx).map(Ok),
            Self::Descriptor(descriptor) => {
                let check = |_: &_| child.try_wait()?.ok_or(ErrorKind::WouldBlock.into());
                if ready!(descriptor.poll_read_with(cx, check)).is_ok() {
                    return Poll::Ready(Ok(()));
                }
                // There may be no descriptors for a reactor.
                *self = Self::on_thread(child)?;
                self.poll(child, cx)
            }
        }
    }
}

#[cfg(target_os = "linux")]
fn descriptor(child: &Child) -> io::Result<OwnedFd> {
    use rustix::process::{PidfdFlags, pidfd_open};
    Ok(pidfd_open(Pid::from_child(child), PidfdFlags::empty())?)
}

#[cfg(not(target_os = "linux"))]
fn descriptor(_: &Child) -> io::Result<OwnedFd> {
    Err(ErrorKind::Unsupported.into())
}
