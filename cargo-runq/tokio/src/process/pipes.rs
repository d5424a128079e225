//! The pipes to and from a child.

use std::io::{self, IoSlice};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::pin::Pin;
use std::process::{self, Stdio};
use std::task::{Context, Poll};

use futures_io::AsyncWrite as _;
use runq_exec_core::process as native;

use crate::io::reactor::{self, background_unless_driven};
use crate::io::{AsyncRead, AsyncWrite, ReadBuf, read_into};
use crate::runtime::{IoHandle, require_io};

/// What a pipe holds, unless it has been enlarged.
const LARGEST_READ: usize = 64 << 10;

/// Has the waits of `poll` go to the child's own runtime, if that has workers to serve them.
pub(super) fn with_reactor<T>(
    io: &IoHandle,
    cx: &mut Context<'_>,
    poll: impl FnOnce(&mut Context<'_>) -> T,
) -> T {
    let (runtime, waker) = (io.check().is_ok().then_some(io), cx.waker());
    let _reactor = reactor::choose_reactor(runtime, || background_unless_driven(waker));
    poll(cx)
}

macro_rules! pipes {
    ($($name:ident),*) => {$(
        #[doc = concat!("See [`runq_exec_core::process::", stringify!($name), "`].")]
        #[derive(Debug)]
        pub struct $name(pub(super) native::$name, pub(super) IoHandle);

        impl $name {
            pub fn from_std(pipe: process::$name) -> io::Result<Self> {
                let io = require_io();
                io.check()?;
                Ok(Self(native::$name::from_std(pipe)?, io))
            }

            pub fn into_owned_fd(self) -> io::Result<OwnedFd> {
                self.0.into_owned_fd()
            }

            fn poll_with<T>(
                &mut self,
                cx: &mut Context<'_>,
                poll: impl FnOnce(Pin<&mut native::$name>, &mut Context<'_>) -> Poll<io::Result<T>>,
            ) -> Poll<io::Result<T>> {
                self.1.check()?;
                with_reactor(&self.1, cx, |cx| poll(Pin::new(&mut self.0), cx))
            }
        }

        impl TryInto<Stdio> for $name {
            type Error = io::Error;

            fn try_into(self) -> io::Result<Stdio> {
                self.0.try_into()
            }
        }

        impl AsFd for $name {
            #[track_caller]
            fn as_fd(&self) -> BorrowedFd<'_> {
                self.0.as_fd()
            }
        }

        impl AsRawFd for $name {
            #[track_caller]
            fn as_raw_fd(&self) -> RawFd {
                self.0.as_raw_fd()
            }
        }
    )*};
}

pipes!(ChildStdin, ChildStdout, ChildStderr);

impl AsyncWrite for ChildStdin {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_with(cx, |pipe, cx| pipe.poll_write(cx, buf))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.poll_with(cx, |pipe, cx| pipe.poll_write_vectored(cx, bufs))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_close(cx)
    }
}

macro_rules! readers {
    ($($name:ident),*) => {$(
        impl AsyncRead for $name {
            fn poll_read(
                mut self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &mut ReadBuf<'_>,
            ) -> Poll<io::Result<()>> {
                self.poll_with(cx, |pipe, cx| read_into(pipe, cx, buf, LARGEST_READ))
            }
        }
    )*};
}

readers!(ChildStdout, ChildStderr);
