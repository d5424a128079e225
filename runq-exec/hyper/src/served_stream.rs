//! A server's end of a connection. It counts its bytes for the keep-alive timer, and hands hyper the
//! HTTP/2 preface in one piece.
//!
//! hyper-util tries a connection as HTTP/1, and switches if that fails with the whole preface in
//! its buffer. If the network splits the preface, it fails too early and refuses the client.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_io::{AsyncRead, AsyncWrite};

use super::keep_alive::Traffic;

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

/// A stream that holds back its first bytes while they may be the start of the preface.
pub(super) struct ServedStream<S> {
    stream: S,
    traffic: Traffic,
    /// How much of the preface has come, or `None` once bytes flow.
    held: Option<usize>,
}

impl<S> ServedStream<S> {
    pub fn new(stream: S, traffic: Traffic) -> Self {
        let held = Some(0);
        Self {
            stream,
            traffic,
            held,
        }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for ServedStream<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        // hyper's first read has room for kilobytes.
        while let Some(held) = self.held {
            let count = ready!(Pin::new(&mut self.stream).poll_read(cx, &mut buf[held..]))?;
            self.traffic.add(count);
            buf[..held].copy_from_slice(&PREFACE[..held]);
            let start = &buf[..held + count];
            let is_partial = count > 0 && start.len() < PREFACE.len() && PREFACE.starts_with(start);
            self.held = is_partial.then_some(start.len());
            if !is_partial {
                return Poll::Ready(Ok(start.len()));
            }
        }
        let count = ready!(Pin::new(&mut self.stream).poll_read(cx, buf))?;
        Poll::Ready(Ok(self.traffic.add(count)))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for ServedStream<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        let count = ready!(Pin::new(&mut self.stream).poll_write(cx, buf))?;
        Poll::Ready(Ok(self.traffic.add(count)))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let count = ready!(Pin::new(&mut self.stream).poll_write_vectored(cx, bufs))?;
        Poll::Ready(Ok(self.traffic.add(count)))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_close(cx)
    }
}
