//! What several kinds of socket have alike. In each, `self.0` leads to the native socket.

use std::os::fd::AsFd;

/// Methods that only call the native one of the same name. An address is converted.
macro_rules! forward {
    ($($(#[$meta:meta])* fn $name:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {$(
        $(#[$meta])*
        pub fn $name(&self, $($argument: $type),*) -> std::io::Result<$output> {
            self.0.$name($($argument),*).map(Into::into)
        }
    )*};
}

macro_rules! socket_traits {
    ($Socket:ident) => {
        impl std::os::fd::AsFd for $Socket {
            fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
                std::os::fd::AsFd::as_fd(&*self.0)
            }
        }

        impl std::os::fd::AsRawFd for $Socket {
            fn as_raw_fd(&self) -> std::os::fd::RawFd {
                std::os::fd::AsRawFd::as_raw_fd(&*self.0)
            }
        }

        impl std::fmt::Debug for $Socket {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Debug::fmt(&*self.0, f)
            }
        }
    };
}

/// Defines a socket that is bound to a runtime, over the native one of the same name.
macro_rules! bound_socket {
    ($Socket:ident, $Std:ty, $Addr:ty) => {
        #[doc = concat!("See [`runq_exec_core::net::", stringify!($Socket), "`].")]
        pub struct $Socket(
            pub(in crate::net) crate::io::bound::Bound<runq_exec_core::net::$Socket>,
        );

        impl $Socket {
            #[track_caller]
            pub(in crate::net) fn new(
                open: impl FnOnce() -> std::io::Result<runq_exec_core::net::$Socket>,
            ) -> std::io::Result<Self> {
                crate::io::bound::Bound::new(open).map(Self)
            }

            #[track_caller]
            pub fn from_std(socket: $Std) -> std::io::Result<Self> {
                crate::net::socket::refuse_blocking(&socket)?;
                Self::new(|| runq_exec_core::net::$Socket::from_std(socket))
            }

            pub fn into_std(self) -> std::io::Result<$Std> {
                self.0.into_native().into_std()
            }

            crate::net::socket::forward! {
                fn local_addr() -> $Addr;
                fn take_error() -> Option<std::io::Error>;
            }
        }

        impl TryFrom<$Std> for $Socket {
            type Error = std::io::Error;

            fn try_from(socket: $Std) -> std::io::Result<Self> {
                Self::from_std(socket)
            }
        }

        crate::net::socket::socket_traits!($Socket);
    };
}

/// The methods for callers that do their own I/O.
macro_rules! readiness_methods {
    ($Socket:ident, $poll_read_ready:ident, $poll_write_ready:ident) => {
        const _: () = {
            use std::io;
            use std::task::{Context, Poll};

            use crate::io::readiness::{native_interest, tokio_ready};
            use crate::io::{Interest, Ready};

            impl $Socket {
                pub async fn ready(&self, interest: Interest) -> io::Result<Ready> {
                    let ready = self.0.ready(native_interest(interest));
                    self.0.wait(ready).await.map(tokio_ready)
                }

                pub async fn readable(&self) -> io::Result<()> {
                    self.ready(Interest::READABLE).await.map(drop)
                }

                pub async fn writable(&self) -> io::Result<()> {
                    self.ready(Interest::WRITABLE).await.map(drop)
                }

                pub fn $poll_read_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                    self.0.poll(cx, |it, cx| it.$poll_read_ready(cx))
                }

                pub fn $poll_write_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                    self.0.poll(cx, |it, cx| it.$poll_write_ready(cx))
                }

                pub fn try_io<R>(
                    &self,
                    interest: Interest,
                    f: impl FnOnce() -> io::Result<R>,
                ) -> io::Result<R> {
                    self.0.ask(|it| it.try_io(native_interest(interest), f))
                }

                pub async fn async_io<R>(
                    &self,
                    interest: Interest,
                    f: impl FnMut() -> io::Result<R>,
                ) -> io::Result<R> {
                    let call = self.0.async_io(native_interest(interest), f);
                    self.0.wait(call).await
                }
            }
        };
    };
}

macro_rules! ip_options {
    () => {
        crate::net::socket::forward! {
            fn tos_v4() -> u32;
            fn set_tos_v4(tos: u32) -> ();
            fn tclass_v6() -> u32;
            fn set_tclass_v6(tclass: u32) -> ();
            #[cfg(target_os = "linux")]
            fn device() -> Option<Vec<u8>>;
            #[cfg(target_os = "linux")]
            fn bind_device(interface: Option<&[u8]>) -> ();
        }

        #[doc(hidden)]
        pub fn tos(&self) -> std::io::Result<u32> {
            self.tos_v4()
        }

        #[doc(hidden)]
        pub fn set_tos(&self, tos: u32) -> std::io::Result<()> {
            self.set_tos_v4(tos)
        }
    };
}

pub(super) use {bound_socket, forward, ip_options, readiness_methods, socket_traits};

/// A blocking socket would work here. It panics as under tokio, so that no test hides the mistake.
#[track_caller]
#[allow(unexpected_cfgs, reason = "users set it for tokio")]
pub(super) fn refuse_blocking(socket: &impl AsFd) -> std::io::Result<()> {
    debug_assert!(
        cfg!(tokio_allow_from_blocking_fd) || socket2::SockRef::from(socket).nonblocking()?,
        "Registering a blocking socket with the tokio runtime is unsupported. \
         Call `set_nonblocking(true)` on it first."
    );
    Ok(())
}
