//! Learning that a process has ended, with no signal handler.

use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::pin::Pin;
use std::process::Child;
use std::task::{Context, Poll, ready};
use std::thread;

use crate::io::Async;
use crate::sys;
use crate::tag::{Tags, Wait};

/// The wait for one child's end.
#[derive(Debug)]
pub(super) enum Exit {
    /// It becomes readable when the child ends.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    Descriptor(Async<OwnedFd>),
    /// A thread waits, where the OS has no such descriptor or none is free.
    Thread(Wait<()>),
}

impl Exit {
    /// The child must not have been reaped.
    pub(super) fn of(child: &Child) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if let Ok(descriptor) = sys::linux::open_process(child.id()).and_then(Async::new) {
            return Ok(Self::Descriptor(descriptor));
        }
        Self::on_thread(child)
    }

    /// Not on the blocking pool, which children that live long would fill.
    fn on_thread(child: &Child) -> io::Result<Self> {
        let (pid, ends) = (child.id(), Tags::new());
        let end = ends.wait(());
        thread::Builder::new()
            .name("runq-child".into())
            .spawn(move || {
                let _already_reaped = sys::wait_for_exit(pid);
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
                // The wait has failed, perhaps because no descriptor was free for a reactor.
                *self = Self::on_thread(child)?;
                self.poll(child, cx)
            }
        }
    }
}
