//! The standard streams, over those of [`runq_exec_core::io`].

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_io::AsyncWrite as _;
use runq_exec_core::io as native;

use super::{AsyncRead, AsyncWrite, ReadBuf, read_into};
use crate::runtime::{SHUTTING_DOWN, require_pool};

const LARGEST_READ: usize = 2 << 20;

macro_rules! streams {
    ($($name:ident $make:ident),*) => {$(
        #[doc = concat!("See [`runq_exec_core::io::", stringify!($name), "`].")]
        #[derive(Debug)]
        pub struct $name(native::$name);

        #[doc = concat!("Makes a [`", stringify!($name), "`].")]
        pub fn $make() -> $name {
            $name(native::$make())
        }

        impl $name {
            fn on_pool(self: Pin<&mut Self>) -> io::Result<Pin<&mut native::$name>> {
                require_pool().map_err(|_| io::Error::other(SHUTTING_DOWN))?;
                Ok(Pin::new(&mut self.get_mut().0))
            }
        }

        impl AsFd for $name {
            fn as_fd(&self) -> BorrowedFd<'_> {
                self.0.as_fd()
            }
        }

        impl AsRawFd for $name {
            fn as_raw_fd(&self) -> RawFd {
                self.0.as_raw_fd()
            }
        }
    )*};
}

streams!(Stdin stdin, Stdout stdout, Stderr stderr);

impl AsyncRead for Stdin {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        read_into(self.on_pool()?, cx, buf, LARGEST_READ)
    }
}

macro_rules! outputs {
    ($($name:ident),*) => {$(
        impl AsyncWrite for $name {
            fn poll_write(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &[u8],
            ) -> Poll<io::Result<usize>> {
                self.on_pool()?.poll_write(cx, buf)
            }

            fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                Pin::new(&mut self.0).poll_flush(cx)
            }

            fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.poll_flush(cx)
            }
        }
    )*};
}

outputs!(Stdout, Stderr);
