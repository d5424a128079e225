//! What all kinds of socket have in common: each is the OS's, or a simulation's.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use socket2::{SockAddr, SockRef};

use super::simulated::{Settings, SimulatedSocket, not_simulated};
use crate::reactor::{Direction, Source};

pub(in crate::net) enum Wire<T: AsFd> {
    Os(Source<T>),
    Simulated(SimulatedSocket),
}

impl<T: AsFd> Wire<T> {
    pub(super) fn new(nonblocking: T) -> Self {
        Self::Os(Source::new(nonblocking))
    }

    pub(super) fn into_os(self) -> io::Result<T> {
        match self {
            Self::Os(source) => Ok(source.into_inner()),
            Self::Simulated(_) => Err(not_simulated("`into_std`")),
        }
    }

    pub(super) fn view(&self) -> SocketView<'_> {
        match self {
            Self::Os(source) => SocketView::Os(source.get_ref().as_fd()),
            Self::Simulated(socket) => SocketView::Simulated(socket),
        }
    }

    pub(super) async fn ready(&self, direction: Direction) -> io::Result<()> {
        match self {
            Self::Os(source) => source.ready(direction).await,
            Self::Simulated(socket) => socket.ready(direction).await,
        }
    }
}

/// Reaches a socket's addresses and options.
pub(in crate::net) enum SocketView<'a> {
    Os(BorrowedFd<'a>),
    Simulated(&'a SimulatedSocket),
}

impl<'a> SocketView<'a> {
    /// Gets or sets an option, in one way on the OS and in another in a simulation.
    pub fn option<R>(
        self,
        os: impl FnOnce(&socket2::Socket) -> io::Result<R>,
        simulated: impl FnOnce(&mut Settings) -> R,
    ) -> io::Result<R> {
        match self {
            Self::Os(descriptor) => os(&SockRef::from(&descriptor)),
            Self::Simulated(socket) => Ok(socket.setting(simulated)),
        }
    }

    /// For an option that a simulation refuses, as part of `feature`.
    pub fn os_option<R>(
        self,
        feature: &str,
        os: impl FnOnce(&socket2::Socket) -> io::Result<R>,
    ) -> io::Result<R> {
        match self {
            Self::Os(descriptor) => os(&SockRef::from(&descriptor)),
            Self::Simulated(_) => Err(not_simulated(feature)),
        }
    }

    pub fn ttl(self) -> io::Result<u32> {
        self.option(socket2::Socket::ttl_v4, |settings| settings.ttl)
    }

    pub fn set_ttl(self, ttl: u32) -> io::Result<()> {
        self.option(
            |socket| socket.set_ttl_v4(ttl),
            |settings| settings.ttl = ttl,
        )
    }

    pub fn nodelay(self) -> io::Result<bool> {
        self.option(socket2::Socket::tcp_nodelay, |settings| settings.nodelay)
    }

    pub fn set_nodelay(self, on: bool) -> io::Result<()> {
        self.option(
            |socket| socket.set_tcp_nodelay(on),
            |settings| settings.nodelay = on,
        )
    }

    pub fn set_reuse_address(self, on: bool) -> io::Result<()> {
        self.option(
            |socket| socket.set_reuse_address(on),
            |settings| settings.reuse_address = on,
        )
    }

    pub fn take_error(self) -> io::Result<Option<io::Error>> {
        match self {
            Self::Os(descriptor) => SockRef::from(&descriptor).take_error(),
            Self::Simulated(socket) => Ok(socket.take_error()),
        }
    }

    pub fn local_addr(self) -> io::Result<SockAddr> {
        match self {
            Self::Os(descriptor) => SockRef::from(&descriptor).local_addr(),
            Self::Simulated(socket) => Ok(socket.local_addr().into()),
        }
    }

    pub fn peer_addr(self) -> io::Result<SockAddr> {
        match self {
            Self::Os(descriptor) => SockRef::from(&descriptor).peer_addr(),
            Self::Simulated(socket) => socket.peer_addr().map(SockAddr::from),
        }
    }

    #[track_caller]
    pub fn descriptor(self) -> BorrowedFd<'a> {
        match self {
            Self::Os(descriptor) => descriptor,
            Self::Simulated(_) => panic!("{}", not_simulated("a socket's descriptor")),
        }
    }
}
