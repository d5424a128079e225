//! A connected stream socket, TCP or Unix.

use std::io::{self, ErrorKind, IoSlice, IoSliceMut, Read as _};
use std::net::Shutdown;
use std::ops::{Deref, Range};
use std::os::fd::{AsFd, BorrowedFd};
use std::task::{Context, Poll};
use std::time::Duration;

use rustix::net::RecvFlags;
use socket2::{SockAddr, Socket};

use super::SEND_FLAGS;
use crate::reactor::Direction::{self, Read, Write};
use crate::reactor::Source;

/// `IOV_MAX` on Linux, macOS and the BSDs. A call with more buffers fails.
const MAX_BUFFERS: usize = 1024;

pub(in crate::net) struct Stream(pub(super) Source<Socket>);

impl Stream {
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

    /// Waits for the end of a handshake. Over loopback it is usually over already.
    pub(super) async fn established(&self) -> io::Result<()> {
        let outcome = |socket: &Socket| {
            if let Some(error) = socket.take_error()? {
                return Err(error);
            }
            match socket.peer_addr() {
                Err(error) if error.kind() == ErrorKind::NotConnected => {
                    Err(ErrorKind::WouldBlock.into())
                }
                result => result.map(drop),
            }
        };
        self.0.io(Write, outcome).await
    }

    pub fn option<R>(&self, access: impl FnOnce(&Socket) -> io::Result<R>) -> io::Result<R> {
        access(self.0.get_ref())
    }

    pub fn nodelay(&self) -> io::Result<bool> {
        self.0.get_ref().tcp_nodelay()
    }

    pub fn set_nodelay(&self, nodelay: bool) -> io::Result<()> {
        self.0.get_ref().set_tcp_nodelay(nodelay)
    }

    pub fn set_linger(&self, linger: Option<Duration>) -> io::Result<()> {
        self.0.get_ref().set_linger(linger)
    }

    pub fn local_addr(&self) -> io::Result<SockAddr> {
        self.0.get_ref().local_addr()
    }

    pub fn peer_addr(&self) -> io::Result<SockAddr> {
        self.0.get_ref().peer_addr()
    }

    pub async fn ready(&self, direction: Direction) -> io::Result<()> {
        self.0.ready(direction).await
    }

    pub async fn peek(&self, buf: &mut [u8]) -> io::Result<usize> {
        self.0.io(Read, |socket| peek(socket, buf)).await
    }

    pub fn poll_peek(&self, cx: &mut Context<'_>, buf: &mut [u8]) -> Poll<io::Result<usize>> {
        self.0.poll_io(Read, cx, |socket| peek(socket, buf))
    }

    pub fn poll_read(&self, cx: &mut Context<'_>, buf: &mut [u8]) -> Poll<io::Result<usize>> {
        self.0
            .poll_transfer(Read, cx, buf.len(), |mut socket| socket.read(buf))
    }

    pub fn poll_read_vectored(
        &self,
        cx: &mut Context<'_>,
        bufs: &mut [IoSliceMut<'_>],
    ) -> Poll<io::Result<usize>> {
        let batch = batch(bufs);
        let bufs = &mut bufs[batch];
        self.0
            .poll_transfer(Read, cx, total_len(bufs), |mut socket| {
                socket.read_vectored(bufs)
            })
    }

    pub fn try_read(&self, buf: &mut [u8]) -> io::Result<usize> {
        self.0.try_io(Read, |mut socket| socket.read(buf))
    }

    pub fn try_read_vectored(&self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        let batch = batch(bufs);
        let bufs = &mut bufs[batch];
        self.0.try_io(Read, |mut socket| socket.read_vectored(bufs))
    }

    pub fn poll_write(&self, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        self.0.poll_transfer(Write, cx, buf.len(), |socket| {
            socket.send_with_flags(buf, SEND_FLAGS)
        })
    }

    pub fn poll_write_vectored(
        &self,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let bufs = &bufs[batch(bufs)];
        self.0.poll_transfer(Write, cx, total_len(bufs), |socket| {
            socket.send_vectored_with_flags(bufs, SEND_FLAGS)
        })
    }

    pub fn try_write(&self, buf: &[u8]) -> io::Result<usize> {
        self.0
            .try_io(Write, |socket| socket.send_with_flags(buf, SEND_FLAGS))
    }

    pub fn try_write_vectored(&self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        let bufs = &bufs[batch(bufs)];
        self.0.try_io(Write, |socket| {
            socket.send_vectored_with_flags(bufs, SEND_FLAGS)
        })
    }

    pub fn shutdown_write(&self) -> io::Result<()> {
        match self.0.get_ref().shutdown(Shutdown::Write) {
            // The connection has ended already, which is all that the caller wanted.
            Err(error) if error.kind() == ErrorKind::NotConnected => Ok(()),
            result => result,
        }
    }
}

impl AsFd for Stream {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.get_ref().as_fd()
    }
}

fn peek(socket: &Socket, buf: &mut [u8]) -> io::Result<usize> {
    Ok(rustix::net::recv(socket, buf, RecvFlags::PEEK)?.0)
}

/// The buffers for one call. It starts at one with room, since a count of 0 would mean the end.
fn batch(bufs: &[impl Deref<Target = [u8]>]) -> Range<usize> {
    let start = bufs.iter().position(|buf| !buf.is_empty()).unwrap_or(0);
    start..bufs.len().min(start + MAX_BUFFERS)
}

fn total_len(bufs: &[impl Deref<Target = [u8]>]) -> usize {
    bufs.iter()
        .fold(0, |total, buf| total.saturating_add(buf.len()))
}
