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
pub(crate) struct Descriptor(pub(crate) RawFd);

impl Descriptor {
    pub(super) fn of(io: &impl AsFd) -> Self {
        Self(io.as_fd().as_raw_fd())
    }

    pub(super) fn number(self) -> i32 {
        self.0
    }

    /// Changes what `registry` reports. It reports at once whatever is ready already.
    pub(super) fn change_interest(
        self,
        registry: &Registry,
        token: Token,
        old: Option<Interest>,
        new: Option<Interest>,
    ) -> io::Result<()> {
        let source = &mut SourceFd(&self.0);
        let new = new.map(|new| {
            if new.is_readable() {
                new | READING
            } else {
                new
            }
        });
        match (old, new) {
            (None, None) => Ok(()),
            (None, Some(new)) => registry.register(source, token, new),
            (Some(_), Some(new)) => registry.reregister(source, token, new),
            (Some(_), None) => registry.deregister(source),
        }
    }
}
