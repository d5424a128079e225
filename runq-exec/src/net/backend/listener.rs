//! A listening socket, TCP or Unix.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::task::{Context, Poll};

use socket2::{SockAddr, Socket};

use super::{Stream, platform};
use crate::reactor::{Direction::Read, Source};

pub(in crate::net) struct Listener(Source<Socket>);

impl Listener {
    pub(super) fn new(nonblocking: Socket) -> Self {
        Self(Source::new(nonblocking))
    }

    pub fn from_std(socket: impl Into<Socket>) -> io::Result<Self> {
        let socket = socket.into();
        socket.set_nonblocking(true)?;
        Ok(Self::new(socket))
    }

    pub fn into_std<T: From<Socket>>(self) -> io::Result<T> {
        Ok(self.0.into_inner().into())
    }

    pub fn option<R>(&self, access: impl FnOnce(&Socket) -> io::Result<R>) -> io::Result<R> {
        access(self.0.get_ref())
    }

    pub fn local_addr(&self) -> io::Result<SockAddr> {
        self.0.get_ref().local_addr()
    }

    pub async fn accept(&self) -> io::Result<(Stream, SockAddr)> {
        self.0.io(Read, accept).await
    }

    pub fn poll_accept(&self, cx: &mut Context<'_>) -> Poll<io::Result<(Stream, SockAddr)>> {
        self.0.poll_io(Read, cx, accept)
    }
}

fn accept(listener: &Socket) -> io::Result<(Stream, SockAddr)> {
    let (socket, peer) = platform::accept(listener)?;
    Ok((Stream::new(socket), peer))
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.get_ref().as_fd()
    }
}
