//! What another runtime needs of sockets, descriptors and signals.

use std::fmt;
use std::io::{self, IoSlice};
use std::os::fd::{OwnedFd, RawFd};
use std::path::Path;
use std::task::{Context, Poll};

use socket2::SockAddr;

use super::backend::{Unconnected, simulated};
use super::{TcpSocket, TcpStream, UnixDatagram, UnixStream};
use crate::reactor::{self, Descriptor, Direction, Interest, Observer, Ready};
pub use crate::reactor::{Background, wake_background_waiters};

/// The rule for a caller that may go on to block its thread: one that is inside another crate's
/// `block_on`, which has a waker of its own, or whose reactor other threads look after.
pub fn background_unless_driven(waker: &std::task::Waker) -> Background {
    match crate::runq::is_strip_waker(waker) && !reactor::is_shared() {
        true => Background::IfNeeded,
        false => Background::Always,
    }
}

/// Gives up the socket's descriptor.
pub fn into_descriptor(socket: TcpSocket) -> io::Result<OwnedFd> {
    socket.0.into_std().map(OwnedFd::from)
}

/// Connects a Unix stream socket that was opened elsewhere.
pub async fn connect_unix(socket: OwnedFd, path: &Path) -> io::Result<UnixStream> {
    let (socket, addr) = (Unconnected::from_std(socket.into()), SockAddr::unix(path)?);
    socket.connect(&addr).await.map(UnixStream)
}

/// Takes a new socket to be writable, until a send finds otherwise.
pub fn assume_writable(socket: &UnixDatagram) {
    socket.0.readiness().assume(Ready::WRITABLE);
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
                self.backend().readiness().assume(kinds);
            }
        }
    )+};
}

shared_streams!(TcpStream, UnixStream);

/// The readiness of a descriptor that someone else owns. Drop it before the descriptor closes.
pub struct Registration(reactor::Registration, Descriptor);

/// What was ready at one moment.
#[derive(Clone, Copy)]
pub struct ReadyEvent(reactor::ReadyEvent);

impl ReadyEvent {
    /// The kinds that were ready.
    pub fn ready(self) -> Ready {
        self.0.ready
    }
}

impl Registration {
    /// It is never ready in a way that `interest` leaves out, but for an end or an error. Fails if
    /// the OS cannot poll `descriptor`, as it cannot a regular file.
    pub fn new(descriptor: RawFd, interest: Interest) -> io::Result<Self> {
        // With no descriptor free for this check, the first wait makes it.
        if let Ok(poller) = mio::Poll::new() {
            let source = &mut mio::unix::SourceFd(&descriptor);
            (poller.registry()).register(source, mio::Token(0), mio::Interest::READABLE)?;
        }
        if let Some(network) = simulated::whole_process_network() {
            network.note_unsimulated("waiting on a pipe or an `AsyncFd`");
        }
        let descriptor = Descriptor::limited_to(descriptor, interest);
        Ok(Self(reactor::Registration::new(), descriptor))
    }

    /// Waits for any part of `interest`. Any number of calls may wait at once.
    pub async fn ready(&self, interest: Interest) -> io::Result<ReadyEvent> {
        self.observer().ready(interest).await.map(ReadyEvent)
    }

    /// Polls for a read to be possible. Only the latest waker is kept.
    pub fn poll_read_ready(&self, cx: &Context<'_>) -> Poll<io::Result<ReadyEvent>> {
        self.observer()
            .poll_ready(Direction::Read, cx)
            .map_ok(ReadyEvent)
    }

    /// Polls for a write to be possible. Only the latest waker is kept.
    pub fn poll_write_ready(&self, cx: &Context<'_>) -> Poll<io::Result<ReadyEvent>> {
        self.observer()
            .poll_ready(Direction::Write, cx)
            .map_ok(ReadyEvent)
    }

    /// Forgets `kinds`, unless they have been reported again since `event`.
    pub fn clear(&self, event: ReadyEvent, kinds: Ready) {
        self.observer().clear(event.0, kinds);
    }

    /// Runs `op` if any part of `interest` is ready. After `WouldBlock`, that part is not.
    pub fn try_io<R>(
        &self,
        interest: Interest,
        op: impl FnOnce() -> io::Result<R>,
    ) -> io::Result<R> {
        self.observer().try_io(interest, op)
    }

    /// Like `try_io`, but waits and tries again where that would give `WouldBlock`.
    pub async fn async_io<R>(
        &self,
        interest: Interest,
        op: impl FnMut() -> io::Result<R>,
    ) -> io::Result<R> {
        self.observer().async_io(interest, op).await
    }

    fn observer(&self) -> Observer<'_> {
        self.0.observer(self.1)
    }
}

impl fmt::Debug for Registration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Registration")
            .field(&self.1.number())
            .finish()
    }
}

impl fmt::Debug for ReadyEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.ready().fmt(f)
    }
}
