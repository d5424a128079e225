//! Hands hyper the HTTP/2 preface in one piece.
//!
//! hyper-util tries a connection as HTTP/1, and switches if that fails with the whole preface in
//! its buffer. If the network splits the preface, it fails too early and refuses the client.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_io::{AsyncRead, AsyncWrite};

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

/// A stream that holds back its first bytes while they may be the start of the preface.
pub(super) struct WholePreface<S> {
    stream: S,
    /// How much of the preface has come, or `None` once bytes flow.
    held: Option<usize>,
}

impl<S> WholePreface<S> {
    pub fn new(stream: S) -> Self {
        let held = Some(0);
        Self { stream, held }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for WholePreface<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        // hyper's first read has room for kilobytes.
        while let Some(held) = self.held {
            let count = ready!(Pin::new(&mut self.stream).poll_read(cx, &mut buf[held..]))?;
            buf[..held].copy_from_slice(&PREFACE[..held]);
            let start = &buf[..held + count];
            let is_partial = count > 0 && start.len() < PREFACE.len() && PREFACE.starts_with(start);
            self.held = is_partial.then_some(start.len());
            if !is_partial {
                return Poll::Ready(Ok(start.len()));
            }
        }
        Pin::new(&mut self.stream).poll_read(cx, buf)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for WholePreface<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, buf)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(cx, bufs)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_close(cx)
    }
}
