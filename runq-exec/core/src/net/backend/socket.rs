//! What all kinds of socket have in common: each is the OS's, or a simulation's.

use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd};
use std::task::{Context, Poll};

use socket2::{Domain, SockAddr, Socket, Type};

use super::platform;
use super::simulated::{self, Endpoint, Protocol, Settings, not_simulated};
use super::simulated_socket::SimulatedSocket;
use crate::reactor::{self, Direction, Interest, Observer, Ready, Source};

pub(in crate::net) enum Backend {
    Os(Source<Socket>),
    Simulated(SimulatedSocket),
}

impl Backend {
    pub(super) fn os(nonblocking: Socket) -> Self {
        Self::Os(Source::new(nonblocking))
    }

    pub(super) fn simulated(endpoint: Box<dyn Endpoint>) -> Self {
        Self::Simulated(SimulatedSocket::new(endpoint))
    }

    /// Call this on a socket that may have to wait from now on. See [`reactor::prepare`].
    pub(super) fn prepared(self) -> Self {
        if let Self::Os(_) = self {
            reactor::prepare();
        }
        self
    }

    pub(super) fn open(domain: Domain, kind: Type) -> io::Result<Self> {
        let Some(network) = simulated::sockets() else {
            return platform::open(domain, kind).map(Self::os);
        };
        let protocol = match (domain, kind) {
            (Domain::UNIX, _) => return Err(not_simulated("a Unix socket")),
            (_, Type::STREAM) => Protocol::Tcp,
            _ => Protocol::Udp,
        };
        Ok(Self::simulated(
            network.open(protocol, domain == Domain::IPV6),
        ))
    }

    /// Two unnamed Unix sockets that are connected to each other.
    pub(super) fn pair(kind: Type) -> io::Result<[Self; 2]> {
        if simulated::sockets().is_some() {
            return Err(not_simulated("a Unix socket"));
        }
        let (one, other) = Socket::pair(Domain::UNIX, kind, None)?;
        Ok([Self::adopt(one)?, Self::adopt(other)?])
    }

    /// Takes over a socket from std.
    pub(super) fn adopt(socket: Socket) -> io::Result<Self> {
        if simulated::sockets().is_some() {
            return Err(not_simulated("a socket of the OS's"));
        }
        socket.set_nonblocking(true)?;
        Ok(Self::os(socket).prepared())
    }

    pub fn into_os(self) -> io::Result<Socket> {
        match self {
            Self::Os(source) => Ok(source.into_inner()),
            Self::Simulated(_) => Err(not_simulated("`into_std`")),
        }
    }

    pub fn bind(&self, addr: &SockAddr) -> io::Result<()> {
        match self {
            Self::Os(source) => source.get_ref().bind(addr),
            Self::Simulated(socket) => socket.bind(addr),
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

    pub async fn ready(&self, direction: Direction) -> io::Result<()> {
        match self {
            Self::Os(source) => source.ready(direction).await,
            Self::Simulated(socket) => socket.ready(direction).await,
        }
    }

    /// Waits for any part of `interest`.
    pub async fn ready_for(&self, interest: Interest) -> io::Result<Ready> {
        match self {
            Self::Os(source) => Ok(source.observer().ready(interest).await?.ready),
            Self::Simulated(socket) => socket.ready_for(interest).await,
        }
    }

    pub fn poll_ready(&self, direction: Direction, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        match self {
            Self::Os(source) => source.observer().poll_ready(direction, cx).map_ok(drop),
            Self::Simulated(socket) => socket.poll_io(direction, cx, |socket| {
                let is_ready = socket.is_ready(direction);
                is_ready.then_some(()).ok_or(ErrorKind::WouldBlock.into())
            }),
        }
    }

    /// For a caller that makes its own calls to the OS, which cannot reach a simulated socket.
    pub fn observer(&self) -> io::Result<Observer<'_>> {
        match self {
            Self::Os(source) => Ok(source.observer()),
            Self::Simulated(_) => Err(not_simulated("I/O on a socket's descriptor")),
        }
    }

    /// Gets or sets an option, in one way on the OS and in another in a simulation.
    pub fn option<R>(
        &self,
        os: impl FnOnce(&Socket) -> io::Result<R>,
        simulated: impl FnOnce(&mut Settings) -> R,
    ) -> io::Result<R> {
        match self {
            Self::Os(source) => os(source.get_ref()),
            Self::Simulated(socket) => Ok(socket.setting(simulated)),
        }
    }

    /// For an option that a simulation refuses, as part of `feature`.
    pub fn os_option<R>(
        &self,
        feature: &str,
        os: impl FnOnce(&Socket) -> io::Result<R>,
    ) -> io::Result<R> {
        match self {
            Self::Os(source) => os(source.get_ref()),
            Self::Simulated(_) => Err(not_simulated(feature)),
        }
    }

    pub fn set_reuse_address(&self, on: bool) -> io::Result<()> {
        self.option(
            |socket| socket.set_reuse_address(on),
            |settings| settings.reuse_address = on,
        )
    }

    pub fn take_error(&self) -> io::Result<Option<io::Error>> {
        match self {
            Self::Os(source) => source.get_ref().take_error(),
            Self::Simulated(socket) => Ok(socket.take_error()),
        }
    }

    pub fn local_addr(&self) -> io::Result<SockAddr> {
        match self {
            Self::Os(source) => source.get_ref().local_addr(),
            Self::Simulated(socket) => Ok(socket.local_addr()),
        }
    }

    pub fn peer_addr(&self) -> io::Result<SockAddr> {
        match self {
            Self::Os(source) => source.get_ref().peer_addr(),
            Self::Simulated(socket) => socket.peer_addr(),
        }
    }

    #[track_caller]
    pub fn descriptor(&self) -> BorrowedFd<'_> {
        match self {
            Self::Os(source) => source.get_ref().as_fd(),
            Self::Simulated(_) => panic!("{}", not_simulated("a socket's descriptor")),
        }
    }
}
