//! A UDP socket.

use std::io::{self, IoSlice};
use std::net::{SocketAddr, UdpSocket};
use std::task::{Context, Poll};

use socket2::{Domain, Type};

use super::adopt;
use super::simulated::{self, Protocol, SimulatedSocket};
use super::wire::{SocketView, Wire};
use crate::reactor::Direction::{self, Read, Write};

pub(in crate::net) struct Datagram(Wire<UdpSocket>);

impl Datagram {
    pub fn bind(addr: SocketAddr) -> io::Result<Self> {
        if let Some(network) = simulated::network() {
            let socket = network.open(Protocol::Udp, addr.is_ipv6());
            socket.bind(addr)?;
            return Ok(Self(Wire::Simulated(SimulatedSocket::new(socket))));
        }
        let socket = super::open(Domain::for_address(addr), Type::DGRAM)?;
        socket.bind(&addr.into())?;
        Ok(Self(Wire::new(socket.into())))
    }

    pub fn from_std(socket: UdpSocket) -> io::Result<Self> {
        adopt(socket.into()).map(|socket| Self(Wire::new(socket.into())))
    }

    pub fn into_std(self) -> io::Result<UdpSocket> {
        self.0.into_os()
    }

    pub fn view(&self) -> SocketView<'_> {
        self.0.view()
    }

    pub fn connect(&self, peer: SocketAddr) -> io::Result<()> {
        match &self.0 {
            Wire::Os(source) => source.get_ref().connect(peer),
            Wire::Simulated(socket) => socket.connect(peer),
        }
    }

    pub async fn ready(&self, direction: Direction) -> io::Result<()> {
        self.0.ready(direction).await
    }

    pub async fn send(&self, buf: &[u8], to: Option<SocketAddr>) -> io::Result<usize> {
        match &self.0 {
            Wire::Os(source) => source.io(Write, |socket| send(socket, buf, to)).await,
            Wire::Simulated(socket) => socket.io(Write, |_| self.try_send(buf, to)).await,
        }
    }

    pub fn poll_send(
        &self,
        cx: &mut Context<'_>,
        buf: &[u8],
        to: Option<SocketAddr>,
    ) -> Poll<io::Result<usize>> {
        match &self.0 {
            Wire::Os(source) => source.poll_io(Write, cx, |socket| send(socket, buf, to)),
            Wire::Simulated(socket) => socket.poll_io(Write, cx, |_| self.try_send(buf, to)),
        }
    }

    pub fn try_send(&self, buf: &[u8], to: Option<SocketAddr>) -> io::Result<usize> {
        match &self.0 {
            Wire::Os(source) => source.try_io(Write, |socket| send(socket, buf, to)),
            Wire::Simulated(socket) => socket.send(&[IoSlice::new(buf)], to),
        }
    }

    pub async fn recv(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        match &self.0 {
            Wire::Os(source) => source.io(Read, |socket| socket.recv_from(buf)).await,
            Wire::Simulated(socket) => socket.io(Read, |socket| socket.recv(buf, false)).await,
        }
    }

    pub fn poll_recv(
        &self,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<(usize, SocketAddr)>> {
        match &self.0 {
            Wire::Os(source) => source.poll_io(Read, cx, |socket| socket.recv_from(buf)),
            Wire::Simulated(socket) => socket.poll_io(Read, cx, |socket| socket.recv(buf, false)),
        }
    }

    pub fn try_recv(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        match &self.0 {
            Wire::Os(source) => source.try_io(Read, |socket| socket.recv_from(buf)),
            Wire::Simulated(socket) => socket.recv(buf, false),
        }
    }

    pub async fn peek(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        match &self.0 {
            Wire::Os(source) => source.io(Read, |socket| socket.peek_from(buf)).await,
            Wire::Simulated(socket) => socket.io(Read, |socket| socket.recv(buf, true)).await,
        }
    }
}

/// Sends to the connected peer if `to` is `None`.
fn send(socket: &UdpSocket, buf: &[u8], to: Option<SocketAddr>) -> io::Result<usize> {
    match to {
        Some(addr) => socket.send_to(buf, addr),
        None => socket.send(buf),
    }
}
