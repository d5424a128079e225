//! A stream socket on its way to being a listener or a connection.

use std::io;
use std::os::fd::AsFd;

use rustix::io::Errno;
use socket2::{Domain, SockAddr, Socket, Type};

use super::simulated;
use super::simulated_socket::SimulatedSocket;
use super::wire::{SocketView, Wire};
use super::{Listener, Stream};
use crate::reactor::Direction;

pub(in crate::net) enum Unconnected {
    Os(Socket),
    Simulated(SimulatedSocket),
}

impl Unconnected {
    /// A TCP socket of the same family as `addr`.
    pub fn for_addr(addr: std::net::SocketAddr) -> io::Result<Self> {
        Self::new(Domain::for_address(addr))
    }

    pub fn new(domain: Domain) -> io::Result<Self> {
        match simulated::network() {
            None => super::open(domain, Type::STREAM).map(Self::Os),
            Some(network) => {
                SimulatedSocket::open(&*network, domain, Type::STREAM).map(Self::Simulated)
            }
        }
    }

    pub fn from_std(socket: Socket) -> Self {
        // This fails only on a descriptor that every later call fails on too.
        let _ = socket.set_nonblocking(true);
        match simulated::whole_process_network() {
            Some(network) => SimulatedSocket::adopt(&*network, socket)
                .map_or_else(|(socket, _)| Self::Os(socket), Self::Simulated),
            None => Self::Os(socket),
        }
    }

    #[cfg(feature = "runtime")]
    pub fn into_std(self) -> io::Result<Socket> {
        match self {
            Self::Os(socket) => Ok(socket),
            Self::Simulated(socket) => socket.into_shadow(),
        }
    }

    pub fn view(&self) -> SocketView<'_> {
        match self {
            Self::Os(socket) => SocketView::Os(socket.as_fd()),
            Self::Simulated(socket) => SocketView::Simulated(socket),
        }
    }

    pub fn bind(&self, addr: &SockAddr) -> io::Result<()> {
        match self {
            Self::Os(socket) => socket.bind(addr),
            Self::Simulated(socket) => socket.bind(addr),
        }
    }

    /// The OS cuts `backlog` down to its own limit, and a simulation has none.
    pub fn listen(self, backlog: u32) -> io::Result<Listener> {
        Ok(Listener(match self {
            Self::Os(socket) => {
                socket.listen(backlog.try_into().unwrap_or(i32::MAX))?;
                Wire::new(socket)
            }
            Self::Simulated(socket) => {
                socket.listen()?;
                Wire::Simulated(socket)
            }
        }))
    }

    pub async fn connect(self, addr: &SockAddr) -> io::Result<Stream> {
        let socket = match self {
            Self::Os(socket) => socket,
            Self::Simulated(socket) => {
                socket.connect(addr)?;
                socket.ready(Direction::Write).await?;
                let error = socket.take_error();
                return error.map_or(Ok(Stream(Wire::Simulated(socket))), Err);
            }
        };
        match socket.connect(addr) {
            Ok(()) => Ok(Stream(Wire::new(socket))),
            Err(error) if Errno::from_io_error(&error) == Some(Errno::INPROGRESS) => {
                Stream::established(socket).await
            }
            Err(error) => Err(error),
        }
    }
}
