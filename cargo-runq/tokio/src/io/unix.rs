//! Waiting on any descriptor that the OS can poll.

#![allow(unsafe_code)]

use std::error::Error;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::task::{Context, Poll};
use std::{fmt, io};

use runq_exec_core::seam::net::Direction;
use runq_exec_core::seam::runtime::net::{Descriptor, Observer, ReadyEvent, Registration};

use super::bound::Bound;
use super::readiness::{native_interest, native_ready, tokio_ready};
use super::{Interest, Ready};

const BOTH: Interest = Interest::READABLE.add(Interest::WRITABLE);

struct Registered(Registration, Descriptor);

impl Registered {
    fn new(number: RawFd, interest: Interest) -> io::Result<Self> {
        let descriptor = Descriptor::limited_to(number, native_interest(interest))?;
        Ok(Self(Registration::default(), descriptor))
    }

    fn observer(&self) -> Observer<'_> {
        self.0.observer(self.1)
    }
}

/// Owns something that has a descriptor, and reports its readiness.
pub struct AsyncFd<T: AsRawFd> {
    /// Declared first, so that it is dropped before the descriptor closes.
    registration: Bound<Registered>,
    inner: T,
}

impl<T: AsRawFd> AsyncFd<T> {
    /// # Safety
    /// `inner` must keep the same descriptor open for as long as the result lives.
    #[track_caller]
    pub unsafe fn register(inner: T) -> Result<Self, AsyncFdRegisterError<T>> {
        Self::try_with_interest(inner, BOTH)
    }

    /// # Safety
    /// As for [`register`](Self::register).
    #[track_caller]
    pub unsafe fn register_with_interest(
        inner: T,
        interest: Interest,
    ) -> Result<Self, AsyncFdRegisterError<T>> {
        Self::try_with_interest(inner, interest)
    }

    // tokio's later releases deprecate the next four. To do so here would warn users of earlier ones.
    #[track_caller]
    pub fn new(inner: T) -> io::Result<Self> {
        Self::with_interest(inner, BOTH)
    }

    #[track_caller]
    pub fn with_interest(inner: T, interest: Interest) -> io::Result<Self> {
        Ok(Self::try_with_interest(inner, interest)?)
    }

    #[track_caller]
    pub fn try_new(inner: T) -> Result<Self, AsyncFdRegisterError<T>> {
        Self::try_with_interest(inner, BOTH)
    }

    #[track_caller]
    pub fn try_with_interest(
        inner: T,
        interest: Interest,
    ) -> Result<Self, AsyncFdRegisterError<T>> {
        match Bound::new(|| Registered::new(inner.as_raw_fd(), interest)) {
            Ok(registration) => Ok(Self {
                registration,
                inner,
            }),
            Err(cause) => Err(AsyncFdRegisterError { inner, cause }),
        }
    }

    pub fn get_ref(&self) -> &T {
        &self.inner
    }

    pub fn get_mut(&mut self) -> &mut T {
        &mut self.inner
    }

    pub fn into_inner(self) -> T {
        self.inner
    }

    fn poll_ready(
        &self,
        direction: Direction,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<ReadyEvent>> {
        (self.registration).poll(cx, |it, cx| it.observer().poll_ready(direction, cx))
    }
}

/// Writes the methods and the guard once, for a shared borrow and for an exclusive one.
macro_rules! borrowing {
    (
        $Guard:ident, [$($mutable:tt)?], $lent:lifetime,
        $poll_read_ready:ident, $poll_write_ready:ident, $ready:ident, $readable:ident,
        $writable:ident, $try_io:ident, $async_io:ident
    ) => {
        /// Readiness that has been seen. It is kept unless the guard clears it.
        #[must_use = "clear the readiness or retain it, through a method of the guard"]
        pub struct $Guard<'a, T: AsRawFd> {
            fd: &'a $($mutable)? AsyncFd<T>,
            event: ReadyEvent,
            uncleared: Ready,
        }

        impl<T: AsRawFd> AsyncFd<T> {
            pub fn $poll_read_ready<'a>(
                &'a $($mutable)? self,
                cx: &mut Context<'_>,
            ) -> Poll<io::Result<$Guard<'a, T>>> {
                self.poll_ready(Direction::Read, cx).map_ok(|event| $Guard::new(self, event))
            }

            pub fn $poll_write_ready<'a>(
                &'a $($mutable)? self,
                cx: &mut Context<'_>,
            ) -> Poll<io::Result<$Guard<'a, T>>> {
                self.poll_ready(Direction::Write, cx).map_ok(|event| $Guard::new(self, event))
            }

            pub async fn $ready(&$($mutable)? self, interest: Interest) -> io::Result<$Guard<'_, T>> {
                let it = &self.registration;
                let event = it.wait(it.observer().ready(native_interest(interest))).await?;
                Ok($Guard::new(self, event))
            }

            pub async fn $readable(&$($mutable)? self) -> io::Result<$Guard<'_, T>> {
                self.$ready(Interest::READABLE).await
            }

            pub async fn $writable(&$($mutable)? self) -> io::Result<$Guard<'_, T>> {
                self.$ready(Interest::WRITABLE).await
            }

            pub fn $try_io<R>(
                &$($mutable)? self,
                interest: Interest,
                f: impl FnOnce(&$($mutable)? T) -> io::Result<R>,
            ) -> io::Result<R> {
                let op = || f(&$($mutable)? self.inner);
                self.registration.ask(|it| it.observer().try_io(native_interest(interest), op))
            }

            pub async fn $async_io<R>(
                &$($mutable)? self,
                interest: Interest,
                mut f: impl FnMut(&$($mutable)? T) -> io::Result<R>,
            ) -> io::Result<R> {
                let (it, op) = (&self.registration, || f(&$($mutable)? self.inner));
                it.wait(it.observer().async_io(native_interest(interest), op)).await
            }
        }

        impl<'a, T: AsRawFd> $Guard<'a, T> {
            fn new(fd: &'a $($mutable)? AsyncFd<T>, event: ReadyEvent) -> Self {
                let uncleared = tokio_ready(event.ready);
                Self { fd, event, uncleared }
            }

            pub fn clear_ready(&mut self) {
                self.clear_ready_matching(Ready::ALL);
            }

            pub fn clear_ready_matching(&mut self, ready: Ready) {
                let kinds = native_ready(self.uncleared & ready);
                self.fd.registration.observer().clear(self.event, kinds);
                self.uncleared = self.uncleared - ready;
            }

            pub fn retain_ready(&mut self) {}

            pub fn ready(&self) -> Ready {
                self.uncleared
            }

            pub fn try_io<R>(
                &mut self,
                f: impl FnOnce(&$lent $($mutable)? AsyncFd<T>) -> io::Result<R>,
            ) -> Result<io::Result<R>, TryIoError> {
                match f(self.fd) {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                        self.clear_ready();
                        Err(TryIoError(()))
                    }
                    result => Ok(result),
                }
            }

            pub fn get_ref(&self) -> &$lent AsyncFd<T> {
                self.fd
            }

            pub fn get_inner(&self) -> &$lent T {
                &self.fd.inner
            }
        }

        impl<T: AsRawFd + fmt::Debug> fmt::Debug for $Guard<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($Guard)).field(&self.fd).finish()
            }
        }
    };
}

borrowing! {
    AsyncFdReadyGuard, [], 'a,
    poll_read_ready, poll_write_ready, ready, readable, writable, try_io, async_io
}
borrowing! {
    AsyncFdReadyMutGuard, [mut], '_,
    poll_read_ready_mut, poll_write_ready_mut, ready_mut, readable_mut, writable_mut, try_io_mut,
    async_io_mut
}

impl<T: AsRawFd> AsyncFdReadyMutGuard<'_, T> {
    pub fn get_mut(&mut self) -> &mut AsyncFd<T> {
        self.fd
    }

    pub fn get_inner_mut(&mut self) -> &mut T {
        &mut self.fd.inner
    }
}

impl<T: AsRawFd> AsRawFd for AsyncFd<T> {
    fn as_raw_fd(&self) -> RawFd {
        self.inner.as_raw_fd()
    }
}

impl<T: AsRawFd> AsFd for AsyncFd<T> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: whoever made this has promised that `inner` keeps its descriptor open.
        unsafe { BorrowedFd::borrow_raw(self.as_raw_fd()) }
    }
}

impl<T: AsRawFd + fmt::Debug> fmt::Debug for AsyncFd<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AsyncFd").field(&self.inner).finish()
    }
}

/// The operation would have blocked.
#[derive(Debug)]
pub struct TryIoError(());

/// Hands back what could not be registered.
pub struct AsyncFdRegisterError<T> {
    inner: T,
    cause: io::Error,
}

/// The error's name in tokio's earlier releases.
#[doc(hidden)]
pub type AsyncFdTryNewError<T> = AsyncFdRegisterError<T>;

impl<T> AsyncFdRegisterError<T> {
    pub fn into_parts(self) -> (T, io::Error) {
        (self.inner, self.cause)
    }
}

impl<T> fmt::Display for AsyncFdRegisterError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.cause, f)
    }
}

impl<T> fmt::Debug for AsyncFdRegisterError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.cause, f)
    }
}

impl<T> Error for AsyncFdRegisterError<T> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&self.cause)
    }
}

impl<T> From<AsyncFdRegisterError<T>> for io::Error {
    fn from(error: AsyncFdRegisterError<T>) -> Self {
        error.cause
    }
}
