//! Reading and writing, written once for TCP streams, Unix streams and their halves.
//!
//! Each macro takes a type with a method `backend(&self) -> &backend::Stream`.

macro_rules! reader {
    ($Reader:ty) => {
        const _: () = {
            use std::io::{self, IoSliceMut};
            use std::pin::Pin;
            use std::task::{Context, Poll};

            impl $Reader {
                /// Waits until a read may succeed. `try_read` can still give `WouldBlock`.
                pub async fn readable(&self) -> io::Result<()> {
                    self.backend().ready($crate::reactor::Direction::Read).await
                }

                /// Reads what has arrived, or gives `WouldBlock`. 0 is the end of the stream.
                pub fn try_read(&self, buf: &mut [u8]) -> io::Result<usize> {
                    self.backend().try_read(buf)
                }

                /// Like `try_read`, filling each buffer in turn.
                pub fn try_read_vectored(&self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
                    self.backend().try_read_vectored(bufs)
                }

                /// Like `try_read`, appending to `buf` without clearing its room first.
                pub fn try_read_buf<B: bytes::BufMut>(&self, buf: &mut B) -> io::Result<usize> {
                    self.backend().try_read_buf(buf)
                }

                /// Polls for `try_read_buf`. It shares one waker with `poll_read`: the latest.
                #[inline]
                pub fn poll_read_buf<B: bytes::BufMut>(
                    &self,
                    cx: &mut Context<'_>,
                    buf: &mut B,
                ) -> Poll<io::Result<usize>> {
                    self.backend().poll_read_buf(cx, buf)
                }

                /// Waits for bytes and copies them, leaving them for the next read.
                pub async fn peek(&self, buf: &mut [u8]) -> io::Result<usize> {
                    self.backend().peek(buf).await
                }

                /// Polls for `peek`. It shares one waker with `poll_read`: the latest.
                pub fn poll_peek(
                    &self,
                    cx: &mut Context<'_>,
                    buf: &mut [u8],
                ) -> Poll<io::Result<usize>> {
                    self.backend().poll_peek(cx, buf)
                }
            }

            impl futures_io::AsyncRead for $Reader {
                fn poll_read(
                    self: Pin<&mut Self>,
                    cx: &mut Context<'_>,
                    buf: &mut [u8],
                ) -> Poll<io::Result<usize>> {
                    self.backend().poll_read(cx, buf)
                }

                fn poll_read_vectored(
                    self: Pin<&mut Self>,
                    cx: &mut Context<'_>,
                    bufs: &mut [IoSliceMut<'_>],
                ) -> Poll<io::Result<usize>> {
                    self.backend().poll_read_vectored(cx, bufs)
                }
            }

            #[cfg(feature = "tokio-io")]
            impl tokio::io::AsyncRead for $Reader {
                fn poll_read(
                    self: Pin<&mut Self>,
                    cx: &mut Context<'_>,
                    buf: &mut tokio::io::ReadBuf<'_>,
                ) -> Poll<io::Result<()>> {
                    self.backend().poll_read_tokio(cx, buf)
                }
            }
        };
    };
}

macro_rules! writer {
    ($Writer:ty) => {
        const _: () = {
            use std::io::{self, IoSlice};
            use std::pin::Pin;
            use std::task::{Context, Poll};

            impl $Writer {
                /// Waits until a write may succeed. `try_write` can still give `WouldBlock`.
                pub async fn writable(&self) -> io::Result<()> {
                    self.backend()
                        .ready($crate::reactor::Direction::Write)
                        .await
                }

                /// Writes as much as there is room for, or gives `WouldBlock`.
                pub fn try_write(&self, buf: &[u8]) -> io::Result<usize> {
                    self.backend().try_write(buf)
                }

                /// Like `try_write`, taking from each buffer in turn.
                pub fn try_write_vectored(&self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
                    self.backend().try_write_vectored(bufs)
                }
            }

            /// Closing shuts down the write direction only.
            impl futures_io::AsyncWrite for $Writer {
                $crate::net::stream::write_methods!(poll_close);
            }

            /// Shutting down closes the write direction only.
            #[cfg(feature = "tokio-io")]
            impl tokio::io::AsyncWrite for $Writer {
                $crate::net::stream::write_methods!(poll_shutdown);

                fn is_write_vectored(&self) -> bool {
                    true
                }
            }
        };
    };
}

/// The two `AsyncWrite` traits differ in the name of their last method.
macro_rules! write_methods {
    ($poll_close:ident) => {
        fn poll_write(
            self: Pin<&mut Self>,
            cx: &mut Context<'_>,
            buf: &[u8],
        ) -> Poll<io::Result<usize>> {
            self.backend().poll_write(cx, buf)
        }

        fn poll_write_vectored(
            self: Pin<&mut Self>,
            cx: &mut Context<'_>,
            bufs: &[IoSlice<'_>],
        ) -> Poll<io::Result<usize>> {
            self.backend().poll_write_vectored(cx, bufs)
        }

        fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
            Poll::Ready(Ok(()))
        }

        fn $poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
            Poll::Ready(self.backend().shutdown_write())
        }
    };
}

pub(super) use {reader, write_methods, writer};
