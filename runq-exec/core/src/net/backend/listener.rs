//! A listening socket, TCP or Unix.

use std::io;
use std::task::{Context, Poll};

use socket2::{SockAddr, Socket};

use super::platform;
use super::socket::Backend::{self, Os, Simulated};
use super::stream::Stream;
use crate::reactor::Direction::Read;

pub(in crate::net) struct Listener(pub Backend);

impl Listener {
    pub fn from_std(socket: impl Into<Socket>) -> io::Result<Self> {
        Backend::adopt(socket.into()).map(Self)
    }

    pub async fn accept(&self) -> io::Result<(Stream, SockAddr)> {
        self.0.io(Read, || self.accept_now()).await
    }

    pub fn poll_accept(&self, cx: &mut Context<'_>) -> Poll<io::Result<(Stream, SockAddr)>> {
        self.0.poll_io(Read, cx, || self.accept_now())
    }

    fn accept_now(&self) -> io::Result<(Stream, SockAddr)> {
        match &self.0 {
            Os(source) => platform::accept(source.get_ref())
                .map(|(socket, peer)| (Stream(Backend::os(socket).prepared()), peer)),
            Simulated(listener) => (listener.accept())
                .map(|(endpoint, peer)| (Stream(Backend::simulated(endpoint)), peer)),
        }
    }
}
