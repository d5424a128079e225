//! The traits and methods that every socket type has alike.

/// Adds `take_error`, `AsFd` and `AsRawFd` through `self.0`, and `Debug` with the named address methods.
macro_rules! socket_traits {
    ($Socket:ident: $($addr:ident),+) => {
        impl $Socket {
            /// Takes the socket's pending error (`SO_ERROR`).
            pub fn take_error(&self) -> std::io::Result<Option<std::io::Error>> {
                self.0.take_error()
            }
        }

        impl std::os::fd::AsFd for $Socket {
            fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
                self.0.descriptor()
            }
        }

        impl std::os::fd::AsRawFd for $Socket {
            fn as_raw_fd(&self) -> std::os::fd::RawFd {
                std::os::fd::AsRawFd::as_raw_fd(&std::os::fd::AsFd::as_fd(self))
            }
        }

        impl std::fmt::Debug for $Socket {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let mut fields = f.debug_struct(stringify!($Socket));
                $(if let Ok(addr) = self.$addr() {
                    fields.field(stringify!($addr), &addr);
                })+
                fields.finish_non_exhaustive()
            }
        }
    };
}

/// Adds `from_std`, `into_std` and `TryFrom` to a newtype of `$Kind`.
macro_rules! std_conversions {
    ($Socket:ident($Kind:ident), $Std:ty) => {
        impl $Socket {
            /// Takes over a socket of std's, and makes it nonblocking. It needs no executor.
            pub fn from_std(socket: $Std) -> std::io::Result<Self> {
                $Kind::from_std(socket).map(Self)
            }

            /// Hands the socket over to std. It stays nonblocking.
            pub fn into_std(self) -> std::io::Result<$Std> {
                self.0.0.into_os().map(Into::into)
            }
        }

        impl TryFrom<$Std> for $Socket {
            type Error = std::io::Error;

            fn try_from(socket: $Std) -> std::io::Result<Self> {
                Self::from_std(socket)
            }
        }
    };
}

/// Adds the methods for callers that do their own I/O, through `self.0`.
macro_rules! readiness_methods {
    ($Socket:ident, $poll_read_ready:ident, $poll_write_ready:ident) => {
        const _: () = {
            use std::io;
            use std::task::{Context, Poll};
            use $crate::reactor::{Direction, Interest, Ready};

            impl $Socket {
                /// Waits for any part of `interest`. Any number of tasks may wait at once.
                pub async fn ready(&self, interest: Interest) -> io::Result<Ready> {
                    self.0.ready_for(interest).await
                }

                /// Polls for `readable`. The `poll_` methods that read keep one waker: the latest.
                pub fn $poll_read_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                    self.0.poll_ready(Direction::Read, cx)
                }

                /// Polls for `writable`. The `poll_` methods that write keep one waker: the latest.
                pub fn $poll_write_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                    self.0.poll_ready(Direction::Write, cx)
                }

                /// Runs `op`, your own call on the descriptor, if any part of `interest` is ready.
                /// Otherwise it gives `WouldBlock`. `op` must give that only when the OS did.
                pub fn try_io<R>(
                    &self,
                    interest: Interest,
                    op: impl FnOnce() -> io::Result<R>,
                ) -> io::Result<R> {
                    self.0.observer()?.try_io(interest, op)
                }

                /// Like `try_io`, but waits and tries again where that would give `WouldBlock`.
                pub async fn async_io<R>(
                    &self,
                    interest: Interest,
                    op: impl FnMut() -> io::Result<R>,
                ) -> io::Result<R> {
                    self.0.observer()?.async_io(interest, op).await
                }
            }
        };
    };
}

pub(super) use {readiness_methods, socket_traits, std_conversions};
