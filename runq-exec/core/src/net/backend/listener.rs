//! A listening socket, TCP or Unix.

use std::io;
use std::task::{Context, Poll};

use socket2::{SockAddr, Socket};

use super::simulated::Endpoint;
use super::simulated_socket::SimulatedSocket;
use super::wire::{SocketView, Wire};
use super::{Stream, platform};
use crate::reactor::Direction::Read;

pub(in crate::net) struct Listener(pub(super) Wire);

impl Listener {
    pub fn from_std(socket: impl Into<Socket>) -> io::Result<Self> {
        Wire::adopt(socket.into()).map(Self)
    }

    pub fn into_std<T: From<Socket>>(self) -> io::Result<T> {
        self.0.into_os().map(T::from)
    }

    pub fn view(&self) -> SocketView<'_> {
        self.0.view()
    }

    pub async fn accept(&self) -> io::Result<(Stream, SockAddr)> {
        match &self.0 {
            Wire::Os(source) => source.io(Read, accept).await,
            Wire::Simulated(socket) => socket.io(Read, accept_simulated).await,
        }
    }

    pub fn poll_accept(&self, cx: &mut Context<'_>) -> Poll<io::Result<(Stream, SockAddr)>> {
        match &self.0 {
            Wire::Os(source) => source.poll_io(Read, cx, accept),
            Wire::Simulated(socket) => socket.poll_io(Read, cx, accept_simulated),
        }
    }
}

fn accept(listener: &Socket) -> io::Result<(Stream, SockAddr)> {
    let (socket, peer) = platform::accept(listener)?;
    Ok((Stream(Wire::new(socket)), peer))
}

fn accept_simulated(listener: &dyn Endpoint) -> io::Result<(Stream, SockAddr)> {
    let (socket, peer) = listener.accept()?;
    Ok((Stream(Wire::Simulated(SimulatedSocket::new(socket))), peer))
}
