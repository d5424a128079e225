//! What a runtime that is built on the executor needs of sockets, beyond their public methods.

use std::io::{self, IoSlice};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::task::{Context, Poll};

pub use bytes::buf::{BufMut, UninitSlice};
use socket2::SockAddr;

pub use super::addr::{Lookup, try_each};
use super::backend::{Backend, Unconnected};
use super::{TcpSocket, TcpStream, UnixDatagram, UnixStream};
use crate::reactor::Ready;

/// Gives up the socket's descriptor.
pub fn into_descriptor(socket: TcpSocket) -> io::Result<OwnedFd> {
    socket.0.0.into_os().map(OwnedFd::from)
}

/// Connects a Unix stream socket that was opened elsewhere.
pub async fn connect_unix(socket: OwnedFd, path: &Path) -> io::Result<UnixStream> {
    let (socket, addr) = (Unconnected::from_std(socket.into()), SockAddr::unix(path)?);
    socket.connect(&addr).await.map(UnixStream)
}

/// Takes a new socket to be writable, until a send finds otherwise.
pub fn assume_writable(socket: &UnixDatagram) {
    assume_ready(&socket.0, Ready::WRITABLE);
}

/// Like `UnixDatagram::send_to`, but waits on the socket and needs no timer.
pub async fn send_to(socket: &UnixDatagram, buf: &[u8], target: &Path) -> io::Result<usize> {
    socket.0.send(buf, Some(&SockAddr::unix(target)?)).await
}

/// Writing to a stream through a shared reference. Only the latest waker is kept.
pub trait SharedStream {
    /// Writes.
    fn poll_write(&self, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>>;
    /// Writes from each buffer in turn.
    fn poll_write_vectored(
        &self,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>>;
    /// Shuts down the write direction.
    fn shutdown_write(&self) -> io::Result<()>;
    /// Takes `kinds` to be ready, until an operation finds otherwise.
    fn assume_ready(&self, kinds: Ready);
}

macro_rules! shared_streams {
    ($($Stream:ty),+) => {$(
        impl SharedStream for $Stream {
            #[inline]
            fn poll_write(&self, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
                self.backend().poll_write(cx, buf)
            }

            #[inline]
            fn poll_write_vectored(
                &self,
                cx: &mut Context<'_>,
                bufs: &[IoSlice<'_>],
            ) -> Poll<io::Result<usize>> {
                self.backend().poll_write_vectored(cx, bufs)
            }

            fn shutdown_write(&self) -> io::Result<()> {
                self.backend().shutdown_write()
            }

            fn assume_ready(&self, kinds: Ready) {
                assume_ready(self.backend(), kinds);
            }
        }
    )+};
}

shared_streams!(TcpStream, UnixStream);

/// A simulated socket always knows its readiness, and needs no guess.
fn assume_ready(socket: &Backend, kinds: Ready) {
    if let Backend::Os(source) = socket {
        source.observer().assume(kinds);
    }
}
