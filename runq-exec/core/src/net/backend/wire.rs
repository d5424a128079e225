//! What all kinds of socket have in common: each is the OS's, or a simulation's.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::task::{Context, Poll};
use std::time::Duration;

use socket2::{Domain, SockAddr, SockRef, Socket};

use super::readiness::Readiness;
use super::simulated::{self, Protocol, Settings, not_simulated};
use super::simulated_socket::SimulatedSocket;
use crate::reactor::{Direction, Source};

pub(in crate::net) enum Wire {
    Os(Source<Socket>),
    Simulated(SimulatedSocket),
}

impl Wire {
    pub(super) fn new(nonblocking: Socket) -> Self {
        Self::Os(Source::new(nonblocking))
    }

    /// Two unnamed Unix sockets that are connected to each other.
    pub(super) fn pair(protocol: Protocol) -> io::Result<[Self; 2]> {
        if let Some(network) = simulated::network() {
            return Ok(SimulatedSocket::pair(&*network, protocol)?.map(Self::Simulated));
        }
        let (one, other) = Socket::pair(Domain::UNIX, protocol.kind(), None)?;
        Ok([Self::adopt(one)?, Self::adopt(other)?])
    }

    /// Takes over a listener or a datagram socket from std.
    pub(super) fn adopt(socket: Socket) -> io::Result<Self> {
        let Some(network) = simulated::whole_process_network() else {
            return Self::adopt_from_os(socket);
        };
        let adopted = SimulatedSocket::adopt(&*network, socket);
        adopted.map(Self::Simulated).map_err(|(_, error)| error)
    }

    /// Takes over a stream from std. A simulation can take back only one of its own.
    pub(super) fn adopt_connection(socket: Socket) -> io::Result<Self> {
        match simulated::whole_process_network() {
            Some(network) => SimulatedSocket::take_back(&*network, socket).map(Self::Simulated),
            None => Self::adopt_from_os(socket),
        }
    }

    fn adopt_from_os(socket: Socket) -> io::Result<Self> {
        if simulated::network().is_some() {
            return Err(not_simulated("a socket of the OS's"));
        }
        socket.set_nonblocking(true)?;
        Ok(Self::new(socket))
    }

    pub(super) fn into_os(self) -> io::Result<Socket> {
        match self {
            Self::Os(source) => Ok(source.into_inner()),
            Self::Simulated(socket) => socket.into_shadow(),
        }
    }

    pub(super) async fn io<R>(
        &self,
        direction: Direction,
        mut op: impl FnMut() -> io::Result<R>,
    ) -> io::Result<R> {
        match self {
            Self::Os(source) => source.io(direction, |_| op()).await,
            Self::Simulated(socket) => socket.io(direction, |_| op()).await,
        }
    }

    pub(super) fn poll_io<R>(
        &self,
        direction: Direction,
        cx: &mut Context<'_>,
        mut op: impl FnMut() -> io::Result<R>,
    ) -> Poll<io::Result<R>> {
        match self {
            Self::Os(source) => source.poll_io(direction, cx, |_| op()),
            Self::Simulated(socket) => socket.poll_io(direction, cx, |_| op()),
        }
    }

    pub(super) fn try_io<R>(
        &self,
        direction: Direction,
        mut op: impl FnMut() -> io::Result<R>,
    ) -> io::Result<R> {
        match self {
            Self::Os(source) => source.try_io(direction, |_| op()),
            Self::Simulated(_) => op(),
        }
    }

    pub(super) fn view(&self) -> SocketView<'_> {
        match self {
            Self::Os(source) => SocketView::Os(source.get_ref().as_fd()),
            Self::Simulated(socket) => SocketView::Simulated(socket),
        }
    }

    pub(super) fn readiness(&self) -> Readiness<'_> {
        match self {
            Self::Os(source) => Readiness::Os(source.observer()),
            Self::Simulated(socket) => Readiness::Simulated(socket),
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
        os: impl FnOnce(&Socket) -> io::Result<R>,
        simulated: impl FnOnce(&mut Settings) -> R,
    ) -> io::Result<R> {
        match self {
            Self::Os(descriptor) => os(&SockRef::from(&descriptor)),
            Self::Simulated(socket) if socket.has_shadow() => socket.shadow_option(os),
            Self::Simulated(socket) => Ok(socket.setting(simulated)),
        }
    }

    /// For an option that a simulation refuses, as part of `feature`.
    pub fn os_option<R>(
        self,
        feature: &str,
        os: impl FnOnce(&Socket) -> io::Result<R>,
    ) -> io::Result<R> {
        match self {
            Self::Os(descriptor) => os(&SockRef::from(&descriptor)),
            Self::Simulated(_) => Err(not_simulated(feature)),
        }
    }

    /// Like `os_option`, but a simulated socket's shadow keeps it, to no effect.
    pub fn shadow_option<R>(
        self,
        feature: &str,
        os: impl FnOnce(&Socket) -> io::Result<R>,
    ) -> io::Result<R> {
        match self {
            Self::Simulated(socket) if socket.has_shadow() => socket.shadow_option(os),
            _ => self.os_option(feature, os),
        }
    }

    pub fn linger(self) -> io::Result<Option<Duration>> {
        self.option(Socket::linger, |settings| settings.linger)
    }

    pub fn set_linger(self, linger: Option<Duration>) -> io::Result<()> {
        self.option(
            |socket| socket.set_linger(linger),
            |settings| settings.set_linger(linger),
        )
    }

    pub fn ttl(self) -> io::Result<u32> {
        self.option(Socket::ttl_v4, |settings| settings.ttl)
    }

    pub fn set_ttl(self, ttl: u32) -> io::Result<()> {
        self.option(
            |socket| socket.set_ttl_v4(ttl),
            |settings| settings.ttl = ttl,
        )
    }

    pub fn nodelay(self) -> io::Result<bool> {
        self.option(Socket::tcp_nodelay, |settings| settings.nodelay)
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
            Self::Simulated(socket) => Ok(socket.local_addr()),
        }
    }

    pub fn peer_addr(self) -> io::Result<SockAddr> {
        match self {
            Self::Os(descriptor) => SockRef::from(&descriptor).peer_addr(),
            Self::Simulated(socket) => socket.peer_addr(),
        }
    }

    #[track_caller]
    pub fn descriptor(self) -> BorrowedFd<'a> {
        match self {
            Self::Os(descriptor) => descriptor,
            Self::Simulated(socket) => match socket.lend_shadow() {
                Ok(shadow) => shadow.as_fd(),
                Err(error) => panic!("{error}"),
            },
        }
    }
}
