//! Registers raw descriptors, which unlike mio's own sockets may be in several pollers at once.

use std::io;
use std::os::fd::{AsRawFd, RawFd};

use mio::unix::SourceFd;
use mio::{Interest, Registry, Token};

pub(crate) use std::os::fd::AsFd as Pollable;

/// Whether the poller promises a new event after a stream's short read or write. Epoll does.
pub(super) const SHORT_TRANSFER_DRAINS: bool =
    cfg!(any(target_os = "linux", target_os = "android"));

#[derive(Clone, Copy)]
pub(super) struct Descriptor(RawFd);

impl Descriptor {
    pub(super) fn of(io: &impl Pollable) -> Self {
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
        match (old, new) {
            (None, None) => Ok(()),
            (None, Some(new)) => registry.register(source, token, new),
            (Some(_), Some(new)) => registry.reregister(source, token, new),
            (Some(_), None) => registry.deregister(source),
        }
    }
}
