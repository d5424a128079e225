//! The pipes to and from a child.

use std::io::{self, ErrorKind, IoSlice};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::pin::Pin;
use std::process::{self, Stdio};
use std::task::{Context, Poll};

use futures_io::{AsyncRead, AsyncWrite};

use crate::io::Async;

const CLOSED: &str = "child stdin has been shut down";

fn closed() -> io::Error {
    io::Error::new(ErrorKind::BrokenPipe, CLOSED)
}

macro_rules! pipes {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name(Option<Async<OwnedFd>>);

        impl $name {
            /// Puts std's pipe in nonblocking mode and wraps it.
            pub fn from_std(pipe: process::$name) -> io::Result<Self> {
                Ok(Self(Some(Async::new(pipe.into())?)))
            }

            /// Gives back the descriptor, in blocking mode.
            pub fn into_owned_fd(self) -> io::Result<OwnedFd> {
                let fd = self.0.ok_or_else(closed)?.into_inner();
                crate::sys::set_nonblocking(&fd, false)?;
                Ok(fd)
            }

            fn open(&mut self) -> io::Result<Pin<&mut Async<OwnedFd>>> {
                self.0.as_mut().map(Pin::new).ok_or_else(closed)
            }
        }

        /// Hands the pipe to another command.
        impl TryFrom<$name> for Stdio {
            type Error = io::Error;

            fn try_from(pipe: $name) -> io::Result<Self> {
                pipe.into_owned_fd().map(Self::from)
            }
        }

        impl AsFd for $name {
            #[track_caller]
            fn as_fd(&self) -> BorrowedFd<'_> {
                self.0.as_ref().expect(CLOSED).as_fd()
            }
        }

        impl AsRawFd for $name {
            #[track_caller]
            fn as_raw_fd(&self) -> RawFd {
                self.as_fd().as_raw_fd()
            }
        }
    )*};
}

pipes! {
    /// The pipe to a child's standard input. Closing or dropping it ends the child's input. Once it
    /// is closed, writes fail and `as_fd` panics.
    ChildStdin;
    /// The pipe from a child's standard output.
    ChildStdout;
    /// The pipe from a child's standard error.
    ChildStderr;
}

impl AsyncWrite for ChildStdin {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.open()?.poll_write(cx, buf)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.open()?.poll_write_vectored(cx, bufs)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0 = None;
        Poll::Ready(Ok(()))
    }
}

impl AsyncRead for ChildStdout {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.open()?.poll_read(cx, buf)
    }
}

impl AsyncRead for ChildStderr {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.open()?.poll_read(cx, buf)
    }
}
