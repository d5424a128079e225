//! A UDP socket.

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::{AsFd, BorrowedFd};
use std::task::{Context, Poll};

use socket2::{Domain, Type};

use crate::reactor::Direction::{self, Read, Write};
use crate::reactor::Source;

pub(in crate::net) struct Datagram(Source<UdpSocket>);

impl Datagram {
    pub fn bind(addr: SocketAddr) -> io::Result<Self> {
        let socket = super::open(Domain::for_address(addr), Type::DGRAM)?;
        socket.bind(&addr.into())?;
        Ok(Self(Source::new(socket.into())))
    }

    pub fn from_std(socket: UdpSocket) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self(Source::new(socket)))
    }

    pub fn into_std(self) -> io::Result<UdpSocket> {
        Ok(self.0.into_inner())
    }

    pub fn option<R>(&self, access: impl FnOnce(&UdpSocket) -> io::Result<R>) -> io::Result<R> {
        access(self.0.get_ref())
    }

    pub fn connect(&self, peer: SocketAddr) -> io::Result<()> {
        self.0.get_ref().connect(peer)
    }

    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.get_ref().local_addr()
    }

    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.0.get_ref().peer_addr()
    }

    pub async fn ready(&self, direction: Direction) -> io::Result<()> {
        self.0.ready(direction).await
    }

    pub async fn send(&self, buf: &[u8], to: Option<SocketAddr>) -> io::Result<usize> {
        self.0.io(Write, |socket| send(socket, buf, to)).await
    }

    pub fn poll_send(
        &self,
        cx: &mut Context<'_>,
        buf: &[u8],
        to: Option<SocketAddr>,
    ) -> Poll<io::Result<usize>> {
        self.0.poll_io(Write, cx, |socket| send(socket, buf, to))
    }

    pub fn try_send(&self, buf: &[u8], to: Option<SocketAddr>) -> io::Result<usize> {
        self.0.try_io(Write, |socket| send(socket, buf, to))
    }

    pub async fn recv(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.0.io(Read, |socket| socket.recv_from(buf)).await
    }

    pub fn poll_recv(
        &self,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<(usize, SocketAddr)>> {
        self.0.poll_io(Read, cx, |socket| socket.recv_from(buf))
    }

    pub fn try_recv(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.0.try_io(Read, |socket| socket.recv_from(buf))
    }

    pub async fn peek(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.0.io(Read, |socket| socket.peek_from(buf)).await
    }
}

/// Sends to the connected peer if `to` is `None`.
fn send(socket: &UdpSocket, buf: &[u8], to: Option<SocketAddr>) -> io::Result<usize> {
    match to {
        Some(addr) => socket.send_to(buf, addr),
        None => socket.send(buf),
    }
}

impl AsFd for Datagram {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.get_ref().as_fd()
    }
}
