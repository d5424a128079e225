//! A stream socket on its way to being a listener or a connection.

use std::io::{self, ErrorKind};

use socket2::{Domain, SockAddr, Socket, Type};

use super::listener::Listener;
use super::socket::Backend::{self, Os, Simulated};
use super::stream::Stream;
use crate::reactor::{self, Direction::Write};

pub(in crate::net) struct Unconnected(pub Backend);

impl Unconnected {
    /// A TCP socket of the same family as `addr`.
    pub fn for_addr(addr: std::net::SocketAddr) -> io::Result<Self> {
        Self::new(Domain::for_address(addr))
    }

    pub fn new(domain: Domain) -> io::Result<Self> {
        Backend::open(domain, Type::STREAM).map(Self)
    }

    /// It stays the OS's, even in a simulation.
    pub fn from_std(socket: Socket) -> Self {
        // This fails only on a descriptor that every later call fails on too.
        let _ = socket.set_nonblocking(true);
        Self(Backend::os(socket))
    }

    /// The OS cuts `backlog` down to its own limit, and a simulation has none.
    pub fn listen(self, backlog: u32) -> io::Result<Listener> {
        let backlog = backlog.try_into().unwrap_or(i32::MAX);
        match &self.0 {
            Os(source) => source.get_ref().listen(backlog)?,
            Simulated(socket) => socket.listen()?,
        }
        Ok(Listener(self.0.prepared()))
    }

    pub async fn connect(self, addr: &SockAddr) -> io::Result<Stream> {
        match &self.0 {
            Os(source) => match source.get_ref().connect(addr) {
                Ok(()) => reactor::prepare(),
                Err(error) if error.raw_os_error() == Some(libc::EINPROGRESS) => {
                    reactor::prepare();
                    source.io(Write, handshake_outcome).await?;
                }
                Err(error) => return Err(error),
            },
            Simulated(socket) => {
                socket.connect(addr)?;
                socket.ready(Write).await?;
                socket.take_error().map_or(Ok(()), Err)?;
            }
        }
        Ok(Stream(self.0))
    }
}

/// `WouldBlock` until the handshake is over. Over loopback it usually is at once.
fn handshake_outcome(socket: &Socket) -> io::Result<()> {
    socket.take_error()?.map_or(Ok(()), Err)?;
    match socket.peer_addr() {
        Err(error) if error.kind() == ErrorKind::NotConnected => Err(ErrorKind::WouldBlock.into()),
        result => result.map(drop),
    }
}
