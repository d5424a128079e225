//! Registers raw descriptors, which unlike mio's own sockets may be in several pollers at once.

use std::io;
use std::os::fd::{AsFd, AsRawFd, RawFd};

use mio::unix::SourceFd;
use mio::{Interest, Registry, Token};
use socket2::SockRef;

/// Whether a new event is sure to follow a short read or write of this stream socket. With epoll it
/// is, except on a Unix socket, where a read also stops at a message that passes descriptors.
pub(super) fn short_transfer_drains(socket: &impl AsFd) -> bool {
    cfg!(target_os = "linux")
        && SockRef::from(socket)
            .local_addr()
            .is_ok_and(|address| !address.is_unix())
}

/// A read stops short at TCP's urgent mark, so a reader must hear of one.
#[cfg(target_os = "linux")]
const READING: Interest = Interest::READABLE.add(Interest::PRIORITY);
#[cfg(not(target_os = "linux"))]
const READING: Interest = Interest::READABLE;

#[derive(Clone, Copy)]
pub struct Descriptor {
    number: RawFd,
    /// What the OS reports of it, whatever is awaited. With `None`, it reports what is awaited.
    fixed: Option<Interest>,
}

impl Descriptor {
    pub(super) fn of(io: &impl AsFd) -> Self {
        Self {
            number: io.as_fd().as_raw_fd(),
            fixed: None,
        }
    }

    /// One of which the OS reports only `interest`, and its end or an error. Fails if the OS cannot
    /// poll it, as it cannot a regular file.
    #[cfg(feature = "runtime")]
    pub fn limited_to(number: RawFd, interest: super::Interest) -> io::Result<Self> {
        use super::Ready;
        // With no descriptor free for this check, the first wait makes it.
        if let Ok(poller) = mio::Poll::new() {
            (poller.registry()).register(&mut SourceFd(&number), Token(0), Interest::READABLE)?;
        }
        let kinds = [
            // The OS has no interest for errors alone.
            (Ready::READABLE | Ready::ERROR, Interest::READABLE),
            (Ready::WRITABLE, Interest::WRITABLE),
            #[cfg(target_os = "linux")]
            (Ready::PRIORITY, Interest::PRIORITY),
        ];
        let asked = kinds.iter().filter(|it| !interest.select(it.0).is_empty());
        let fixed = asked.map(|it| it.1).reduce(Interest::add);
        Ok(Self { number, fixed })
    }

    pub(super) fn number(self) -> i32 {
        self.number
    }

    /// Changes what `registry` reports. It reports at once whatever is ready already.
    pub(super) fn change_interest(
        self,
        registry: &Registry,
        token: Token,
        old: Option<Interest>,
        new: Option<Interest>,
    ) -> io::Result<()> {
        let source = &mut SourceFd(&self.number);
        let new = new.map(|new| match self.fixed {
            Some(fixed) => fixed,
            None if new.is_readable() => new | READING,
            None => new,
        });
        match (old, new) {
            (None, None) => Ok(()),
            (Some(_), Some(_)) if self.fixed.is_some() => Ok(()),
            (None, Some(new)) => registry.register(source, token, new),
            (Some(_), Some(new)) => registry.reregister(source, token, new),
            (Some(_), None) => registry.deregister(source),
        }
    }
}
