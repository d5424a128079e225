//! The bridge between the I/O traits of `futures-io` and of hyper.

use std::cell::RefCell;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_io::{AsyncRead, AsyncWrite};
use hyper::rt::{Read, ReadBuf, ReadBufCursor, Write};
use pin_project_lite::pin_project;

/// The most that one read takes.
const SCRATCH_LEN: usize = 64 * 1024;
/// Buffers that total no more than this are joined into one write.
const MAX_JOINED_WRITE: usize = 4 * 1024;

pin_project! {
    /// Makes a `futures-io` stream one of hyper's, and one of hyper's a `futures-io` stream.
    ///
    /// Wrap a socket or a TLS stream to give it to hyper. Wrap an
    /// [`Upgraded`](hyper::upgrade::Upgraded) to give it to a WebSocket library. It holds no bytes
    /// of its own, so unwrapping it loses none.
    #[derive(Debug)]
    pub struct Io<T> {
        #[pin]
        inner: T,
    }
}

impl<T> Io<T> {
    /// Wraps a stream of either kind.
    pub fn new(inner: T) -> Self {
        Self { inner }
    }

    /// The stream inside.
    pub fn get_ref(&self) -> &T {
        &self.inner
    }

    /// The stream inside, mutably.
    pub fn get_mut(&mut self) -> &mut T {
        &mut self.inner
    }

    /// Unwraps the stream.
    pub fn into_inner(self) -> T {
        self.inner
    }
}

/// Lends one of the thread's buffers. There are several if streams nest, as TLS in a tunnel does.
fn with_scratch<R>(work: impl FnOnce(&mut [u8]) -> R) -> R {
    thread_local! {
        static SPARE: RefCell<Vec<Box<[u8]>>> = const { RefCell::new(Vec::new()) };
    }
    let spare = SPARE.try_with(|spare| spare.borrow_mut().pop());
    let mut scratch = (spare.ok().flatten()).unwrap_or_else(|| vec![0; SCRATCH_LEN].into());
    let result = work(&mut scratch);
    // This fails only while the thread ends.
    let _ = SPARE.try_with(|spare| spare.borrow_mut().push(scratch));
    result
}

impl<T: AsyncRead> Read for Io<T> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        mut buf: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        // hyper offers uninitialised room, which `futures-io` cannot take. Clearing it would cost
        // its whole size at each poll; a copy costs only what has arrived.
        with_scratch(|scratch| {
            let room = &mut scratch[..buf.remaining().min(SCRATCH_LEN)];
            let count = ready!(self.project().inner.poll_read(cx, room))?;
            buf.put_slice(&room[..count]);
            Poll::Ready(Ok(()))
        })
    }
}

impl<T: AsyncWrite> Write for Io<T> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.project().inner.poll_write(cx, buf)
    }

    /// `futures-io` cannot tell. If this were false, hyper would copy every body, however large.
    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let inner = self.project().inner;
        let total = (bufs.iter()).fold(0, |total, buf| buf.len().saturating_add(total));
        if total > MAX_JOINED_WRITE {
            return inner.poll_write_vectored(cx, bufs);
        }
        // A small message leaves in one packet, even if the stream writes one buffer at a time.
        with_scratch(|scratch| {
            let mut end = 0;
            for buf in bufs {
                scratch[end..][..buf.len()].copy_from_slice(buf);
                end += buf.len();
            }
            inner.poll_write(cx, &scratch[..end])
        })
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.project().inner.poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.project().inner.poll_close(cx)
    }
}

impl<T: Read> AsyncRead for Io<T> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let mut buf = ReadBuf::new(buf);
        ready!(self.project().inner.poll_read(cx, buf.unfilled()))?;
        Poll::Ready(Ok(buf.filled().len()))
    }
}

impl<T: Write> AsyncWrite for Io<T> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.project().inner.poll_write(cx, buf)
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.project().inner.poll_write_vectored(cx, bufs)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.project().inner.poll_flush(cx)
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.project().inner.poll_shutdown(cx)
    }
}
