//! Wraps a descriptor so that its operations wait on the reactor.

use std::ffi::c_short;
use std::fmt;
use std::io::{self, IoSlice, IoSliceMut, Read as _, Write as _};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_io::{AsyncRead, AsyncWrite};

use crate::reactor::Direction::{Read, Write};
use crate::reactor::{self, Interest, Ready, Source, batch};
use crate::sys::{self, with_file};

/// A file descriptor whose reads and writes wait without blocking the thread.
///
/// [`AsyncRead`] and [`AsyncWrite`] go straight to the descriptor, past any buffer in `T`, and wake
/// one reader and one writer. Closing does nothing: drop the value to close the descriptor. The
/// async methods serve any number of tasks at once, and lose nothing if dropped before they end.
///
/// It binds to the executor that polls it. Outside an executor, polling gives an error. A regular
/// file is always ready and would block the thread, so use `fs::File` for one.
///
/// ```
/// use std::io::{Read, Write};
/// use runq_exec::io::Async;
///
/// let (reader, mut writer) = std::io::pipe()?;
/// let reader = Async::new(reader)?;
/// std::thread::spawn(move || writer.write_all(b"hello"));
///
/// let mut buffer = [0; 16];
/// let length = runq_exec::block_on(reader.read_with(|mut pipe| pipe.read(&mut buffer)))?;
/// assert_eq!(&buffer[..length], b"hello");
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Async<T> {
    source: Source<T>,
}

impl<T> Async<T> {
    /// The wrapped value.
    pub fn get_ref(&self) -> &T {
        self.source.get_ref()
    }

    /// Gives back the wrapped value, still in nonblocking mode.
    pub fn into_inner(self) -> T {
        self.source.into_inner()
    }
}

impl<T: AsFd> Async<T> {
    /// Puts `io` in nonblocking mode and wraps it. This needs no executor.
    ///
    /// Duplicates of the descriptor share that mode, in other processes too.
    pub fn new(io: T) -> io::Result<Self> {
        sys::set_nonblocking(&io, true)?;
        reactor::prepare();
        Ok(Self {
            source: Source::new(io),
        })
    }

    /// Runs `op` until it gives something other than `WouldBlock` or `Interrupted`, waiting for the
    /// descriptor to become readable in between.
    ///
    /// `op` must give `WouldBlock` only when the descriptor did, or it may never be run again.
    pub async fn read_with<R>(&self, op: impl FnMut(&T) -> io::Result<R>) -> io::Result<R> {
        self.source.io(Read, op).await
    }

    /// Like [`read_with`](Self::read_with), but waits for the descriptor to become writable.
    pub async fn write_with<R>(&self, op: impl FnMut(&T) -> io::Result<R>) -> io::Result<R> {
        self.source.io(Write, op).await
    }

    /// [`read_with`](Self::read_with) for hand-written futures. Only the latest waker is kept.
    pub fn poll_read_with<R>(
        &self,
        cx: &mut Context<'_>,
        op: impl FnMut(&T) -> io::Result<R>,
    ) -> Poll<io::Result<R>> {
        self.source.poll_io(Read, cx, op)
    }

    /// [`write_with`](Self::write_with) for hand-written futures. Only the latest waker is kept.
    pub fn poll_write_with<R>(
        &self,
        cx: &mut Context<'_>,
        op: impl FnMut(&T) -> io::Result<R>,
    ) -> Poll<io::Result<R>> {
        self.source.poll_io(Write, cx, op)
    }

    /// Waits until a read would not block: there is data, an end or an error.
    pub async fn readable(&self) -> io::Result<()> {
        self.read_with(|io| probe(io, libc::POLLIN)).await
    }

    /// Waits until a write would not block: there is room or an error.
    pub async fn writable(&self) -> io::Result<()> {
        self.write_with(|io| probe(io, libc::POLLOUT)).await
    }

    /// Waits until the OS reports any part of `interest`. That part then counts as ready until an
    /// operation of this type's gives `WouldBlock`.
    pub async fn ready(&self, interest: Interest) -> io::Result<Ready> {
        Ok(self.source.observer().ready(interest).await?.ready)
    }

    /// Runs `op` once if any part of `interest` is ready, and otherwise gives `WouldBlock`.
    pub fn try_io<R>(
        &self,
        interest: Interest,
        op: impl FnOnce(&T) -> io::Result<R>,
    ) -> io::Result<R> {
        self.source
            .observer()
            .try_io(interest, || op(self.get_ref()))
    }
}

/// Makes a pipe, and gives its reading end and its writing end. This needs no executor.
pub fn pipe() -> io::Result<(Async<io::PipeReader>, Async<io::PipeWriter>)> {
    let (reader, writer) = io::pipe()?;
    Ok((Async::new(reader)?, Async::new(writer)?))
}

/// Asks the OS, because I/O through `get_ref` leaves the reactor's record stale.
fn probe(io: &impl AsFd, wanted: c_short) -> io::Result<()> {
    match sys::poll(io, wanted, false)? {
        0 => Err(io::ErrorKind::WouldBlock.into()),
        _ => Ok(()),
    }
}

/// Implements the I/O traits for `Async<T>` and for references to it.
macro_rules! impl_read_and_write {
    ($($type:ty),*) => {$(
        impl<T: AsFd> AsyncRead for $type {
            fn poll_read(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &mut [u8],
            ) -> Poll<io::Result<usize>> {
                self.poll_read_with(cx, |io| with_file(io, |mut it| it.read(buf)))
            }

            fn poll_read_vectored(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                bufs: &mut [IoSliceMut<'_>],
            ) -> Poll<io::Result<usize>> {
                let batch = batch(bufs);
                let bufs = &mut bufs[batch];
                self.poll_read_with(cx, |io| with_file(io, |mut it| it.read_vectored(bufs)))
            }
        }

        impl<T: AsFd> AsyncWrite for $type {
            fn poll_write(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &[u8],
            ) -> Poll<io::Result<usize>> {
                self.poll_write_with(cx, |io| with_file(io, |mut it| it.write(buf)))
            }

            fn poll_write_vectored(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                bufs: &[IoSlice<'_>],
            ) -> Poll<io::Result<usize>> {
                let bufs = &bufs[batch(bufs)];
                self.poll_write_with(cx, |io| with_file(io, |mut it| it.write_vectored(bufs)))
            }

            fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
                Poll::Ready(Ok(()))
            }

            fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
                Poll::Ready(Ok(()))
            }
        }
    )*};
}

impl_read_and_write!(Async<T>, &Async<T>);

impl<T> Unpin for Async<T> {}

impl<T: AsFd> AsFd for Async<T> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.get_ref().as_fd()
    }
}

impl<T: AsFd> AsRawFd for Async<T> {
    fn as_raw_fd(&self) -> RawFd {
        self.as_fd().as_raw_fd()
    }
}

impl<T: fmt::Debug> fmt::Debug for Async<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Async").field(self.get_ref()).finish()
    }
}
