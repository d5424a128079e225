//! The standard streams. They go through the blocking pool, since nonblocking mode would show in
//! every process that shares them.

use std::fmt;
use std::io::{self, IoSlice};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_io::{AsyncRead, AsyncWrite};

use super::threaded::{Threaded, nothing, report_write};

/// The process's standard input, read on the blocking pool.
///
/// A read that is dropped goes on, and the next read through this value gives its bytes. They are
/// lost if the value is dropped too, so keep one `Stdin` for the whole program.
pub struct Stdin {
    stream: Threaded<io::Stdin>,
}

/// Makes a [`Stdin`]. It needs no executor.
pub fn stdin() -> Stdin {
    Stdin {
        stream: Threaded::new(io::stdin()),
    }
}

impl AsyncRead for Stdin {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.stream.poll_read(cx, buf)
    }
}

macro_rules! outputs {
    ($($(#[$doc:meta])* $name:ident $make:ident;)*) => {$(
        $(#[$doc])*
        ///
        /// A write returns once its bytes are copied. Flush to learn of an error. An executor that
        /// is dropped waits for the writes that it has started. Writes through different values may
        /// come out in any order.
        pub struct $name {
            stream: Threaded<io::$name>,
            needs_flush: bool,
        }

        #[doc = concat!("Makes a [`", stringify!($name), "`]. It needs no executor.")]
        pub fn $make() -> $name {
            $name {
                stream: Threaded::new(io::$make()),
                needs_flush: false,
            }
        }

        impl AsyncWrite for $name {
            fn poll_write(
                mut self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &[u8],
            ) -> Poll<io::Result<usize>> {
                self.needs_flush = true;
                self.stream.poll_write(cx, &[IoSlice::new(buf)], nothing)
            }

            fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                loop {
                    ready!(self.stream.poll_idle(cx, report_write))?;
                    if !std::mem::take(&mut self.needs_flush) {
                        return Poll::Ready(Ok(()));
                    }
                    self.stream.start_flush()?;
                }
            }

            fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.poll_flush(cx)
            }
        }
    )*};
}

outputs! {
    /// The process's standard output, written on the blocking pool.
    Stdout stdout;
    /// The process's standard error, written on the blocking pool.
    Stderr stderr;
}

macro_rules! common_traits {
    ($($name:ident),*) => {$(
        impl AsFd for $name {
            fn as_fd(&self) -> BorrowedFd<'_> {
                self.stream.get_ref().as_fd()
            }
        }

        impl AsRawFd for $name {
            fn as_raw_fd(&self) -> RawFd {
                self.as_fd().as_raw_fd()
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.stream.get_ref().fmt(f)
            }
        }
    )*};
}

common_traits!(Stdin, Stdout, Stderr);
