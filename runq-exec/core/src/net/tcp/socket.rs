//! A TCP socket that is set up before it listens or connects.

use std::io;
use std::net::SocketAddr;

use socket2::{Domain, Socket};

use super::{listener::TcpListener, stream::TcpStream};
use crate::net::backend::{Unconnected, ip_addr};
use crate::net::descriptor::socket_traits;
use crate::net::options::{ip_options, tcp_options};

/// A TCP socket whose options can be set before it listens or connects.
///
/// ```
/// # fn main() -> std::io::Result<()> {
/// let socket = runq_exec::net::TcpSocket::new_v4()?;
/// socket.set_reuseport(true)?;
/// socket.bind(([127, 0, 0, 1], 0).into())?;
/// let listener = socket.listen(1024)?;
/// assert_ne!(listener.local_addr()?.port(), 0);
/// # Ok(())
/// # }
/// ```
pub struct TcpSocket(pub(in crate::net) Unconnected);

impl TcpSocket {
    /// Opens an IPv4 socket.
    pub fn new_v4() -> io::Result<Self> {
        Unconnected::new(Domain::IPV4).map(Self)
    }

    /// Opens an IPv6 socket.
    pub fn new_v6() -> io::Result<Self> {
        Unconnected::new(Domain::IPV6).map(Self)
    }

    /// Takes over a socket that is not connected, such as one from socket2, and makes it
    /// nonblocking.
    pub fn from_std_stream(socket: std::net::TcpStream) -> Self {
        Self(Unconnected::from_std(socket.into()))
    }

    /// Gives the socket its own address. Port 0 asks for a free port.
    pub fn bind(&self, addr: SocketAddr) -> io::Result<()> {
        self.0.bind(&addr.into())
    }

    /// Starts to listen, with room for `backlog` unaccepted connections, up to the OS's limit.
    pub fn listen(self, backlog: u32) -> io::Result<TcpListener> {
        self.0.listen(backlog).map(TcpListener)
    }

    /// Connects to `addr`. Dropping the future closes the socket.
    pub async fn connect(self, addr: SocketAddr) -> io::Result<TcpStream> {
        self.0.connect(&addr.into()).await.map(TcpStream)
    }

    /// The address that it is bound to.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        ip_addr(self.0.local_addr()?)
    }

    /// Whether `SO_REUSEADDR` is set.
    pub fn reuseaddr(&self) -> io::Result<bool> {
        self.0
            .option(Socket::reuse_address, |settings| settings.reuse_address)
    }

    /// Allows binding a port that closed connections still hold (`SO_REUSEADDR`).
    pub fn set_reuseaddr(&self, on: bool) -> io::Result<()> {
        self.0.set_reuse_address(on)
    }

    /// Whether `SO_REUSEPORT` is set.
    pub fn reuseport(&self) -> io::Result<bool> {
        self.0.os_option("`SO_REUSEPORT`", Socket::reuse_port)
    }

    /// Lets several listeners share a port (`SO_REUSEPORT`). Linux spreads connections over them,
    /// so each core can run an executor with a listener of its own.
    pub fn set_reuseport(&self, on: bool) -> io::Result<()> {
        self.0
            .os_option("`SO_REUSEPORT`", |socket| socket.set_reuse_port(on))
    }

    /// Whether `SO_KEEPALIVE` is set.
    pub fn keepalive(&self) -> io::Result<bool> {
        self.0
            .option(Socket::keepalive, |settings| settings.keepalive)
    }

    /// Probes an idle connection, to notice a peer that has gone (`SO_KEEPALIVE`).
    pub fn set_keepalive(&self, on: bool) -> io::Result<()> {
        self.0.option(
            |socket| socket.set_keepalive(on),
            |settings| settings.keepalive = on,
        )
    }

    /// The size of the send buffer in bytes (`SO_SNDBUF`).
    pub fn send_buffer_size(&self) -> io::Result<u32> {
        self.0
            .option(Socket::send_buffer_size, |settings| settings.send_buffer)
            .map(|size| size as u32)
    }

    /// Asks for a send buffer of `size` bytes. The OS adjusts it: Linux doubles it.
    pub fn set_send_buffer_size(&self, size: u32) -> io::Result<()> {
        self.0.option(
            |socket| socket.set_send_buffer_size(buffer_size(size)),
            |settings| settings.set_send_buffer(buffer_size(size)),
        )
    }

    /// The size of the receive buffer in bytes (`SO_RCVBUF`).
    pub fn recv_buffer_size(&self) -> io::Result<u32> {
        self.0
            .option(Socket::recv_buffer_size, |settings| settings.recv_buffer)
            .map(|size| size as u32)
    }

    /// Asks for a receive buffer of `size` bytes. The OS adjusts it: Linux doubles it.
    pub fn set_recv_buffer_size(&self, size: u32) -> io::Result<()> {
        self.0.option(
            |socket| socket.set_recv_buffer_size(buffer_size(size)),
            |settings| settings.recv_buffer = buffer_size(size),
        )
    }
}

ip_options!(TcpSocket);
tcp_options!(TcpSocket);
socket_traits!(TcpSocket: local_addr);

/// The OS takes a C `int`, in which a larger size would be negative.
fn buffer_size(size: u32) -> usize {
    size.min(i32::MAX as u32) as usize
}
