//! A nonblocking I/O object whose operations wait on the reactor.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

use super::descriptor::{Descriptor, short_transfer_drains};
use super::readiness::Snapshot;
use super::registration::{Observer, Registration, WaitingCall};
use super::waiters::Waiter;
use super::watch::Watch;
use super::{Direction, current};
use crate::runq::budget;

/// Linux cuts a transfer short near 2 GiB however ready the socket is, so one this long proves nothing.
const HUGE_TRANSFER: usize = 1 << 30;

pub(crate) struct Source<T> {
    /// Declared first, so that it leaves the pollers before `io` closes.
    registration: Registration,
    io: T,
    /// Asked at the first short transfer.
    short_transfer_drains: OnceLock<bool>,
}

impl<T> Source<T> {
    /// `io` must be nonblocking. This needs no executor, but see [`current::prepare`].
    pub(crate) fn new(io: T) -> Self {
        Self {
            registration: Registration::default(),
            io,
            short_transfer_drains: OnceLock::new(),
        }
    }

    pub(crate) fn get_ref(&self) -> &T {
        &self.io
    }

    pub(crate) fn into_inner(self) -> T {
        self.io
    }

    /// Has operations try again, after a change to the socket that may bring no event.
    pub(crate) fn retry(&self, direction: Direction) {
        self.registration.0.retry(direction);
    }

    /// Whether there has ever been an end, an error, urgent data or a `retry`.
    pub(crate) fn is_irregular(&self, direction: Direction) -> bool {
        let readiness = self.registration.0.readiness(direction);
        readiness.get().is_irregular()
    }

    /// Spends from the task's budget, for an operation that does not depend on readiness.
    pub(crate) fn poll_regardless(&self, cx: &Context<'_>) -> Poll<io::Result<&T>> {
        current::require()?;
        budget::spend(cx).map(|()| Ok(&self.io))
    }
}

impl<T: AsFd> Source<T> {
    /// Runs `op` until it gives something other than `WouldBlock` or `Interrupted`, waiting for
    /// events in between. Each direction keeps only the latest waker.
    #[inline]
    pub(crate) fn poll_io<R>(
        &self,
        direction: Direction,
        cx: &mut Context<'_>,
        op: impl FnMut(&T) -> io::Result<R>,
    ) -> Poll<io::Result<R>> {
        self.poll_op(direction, cx, || Waiter::Poll, op)
            .map_ok(|(output, _)| output)
    }

    /// `poll_io` for a stream socket, which takes a short transfer to mean that the next would
    /// block. So `wanted` must be no more than `op` really asks of the OS.
    #[inline]
    pub(crate) fn poll_transfer(
        &self,
        direction: Direction,
        cx: &mut Context<'_>,
        wanted: usize,
        op: impl FnMut(&T) -> io::Result<usize>,
    ) -> Poll<io::Result<usize>> {
        let (moved, seen) = ready!(self.poll_op(direction, cx, || Waiter::Poll, op))?;
        let short = (1..wanted.min(HUGE_TRANSFER)).contains(&moved);
        let ask = || short_transfer_drains(&self.io);
        if short && !seen.is_irregular() && *self.short_transfer_drains.get_or_init(ask) {
            self.watch().readiness(direction).clear(seen);
        }
        Poll::Ready(Ok(moved))
    }

    /// Like `poll_io`, for any number of waiters at once.
    pub(crate) async fn io<R>(
        &self,
        direction: Direction,
        mut op: impl FnMut(&T) -> io::Result<R>,
    ) -> io::Result<R> {
        let mut call = WaitingCall::new(self.watch(), direction);
        poll_fn(|cx| self.poll_op(direction, cx, || call.waiter(Watch::new_call), &mut op))
            .await
            .map(|(output, _)| output)
    }

    /// Waits until the poller has reported `direction` since an operation last would have blocked.
    pub(crate) async fn ready(&self, direction: Direction) -> io::Result<()> {
        let mut call = WaitingCall::new(self.watch(), direction);
        poll_fn(|cx| {
            self.poll_until(
                direction,
                cx,
                || call.waiter(Watch::new_call),
                Snapshot::was_reported,
            )
            .map_ok(drop)
        })
        .await
    }

    /// Runs `op` now, whatever the poller has reported. After `WouldBlock`, `ready` waits again.
    pub(crate) fn try_io<R>(
        &self,
        direction: Direction,
        mut op: impl FnMut(&T) -> io::Result<R>,
    ) -> io::Result<R> {
        let seen = self.watch().readiness(direction).get();
        self.attempt(direction, seen, &mut op)
    }

    #[inline]
    fn attempt<R>(
        &self,
        direction: Direction,
        seen: Snapshot,
        op: &mut impl FnMut(&T) -> io::Result<R>,
    ) -> io::Result<R> {
        loop {
            match op(&self.io) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.watch().readiness(direction).clear(seen);
                    return Err(error);
                }
                result => return result,
            }
        }
    }

    /// Gives what `op` gave, and the readiness just before it ran.
    #[inline]
    fn poll_op<R>(
        &self,
        direction: Direction,
        cx: &Context<'_>,
        mut waiter: impl FnMut() -> Waiter,
        mut op: impl FnMut(&T) -> io::Result<R>,
    ) -> Poll<io::Result<(R, Snapshot)>> {
        loop {
            let seen = ready!(self.poll_until(direction, cx, &mut waiter, Snapshot::may_be_ready))?;
            match self.attempt(direction, seen, &mut op) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                result => return Poll::Ready(result.map(|output| (output, seen))),
            }
        }
    }

    /// Waits until the readiness is `enough`, then spends from the task's budget.
    #[inline]
    fn poll_until(
        &self,
        direction: Direction,
        cx: &Context<'_>,
        mut waiter: impl FnMut() -> Waiter,
        enough: impl Fn(Snapshot) -> bool,
    ) -> Poll<io::Result<Snapshot>> {
        loop {
            let seen = self.watch().readiness(direction).get();
            if enough(seen) {
                // Checked even now, so that the mistake shows whatever the peer's timing.
                current::require()?;
                // Only a simulation of the OS's calls has sockets that come this way.
                #[cfg(feature = "runtime")]
                budget::may_run_out(cx);
                return budget::spend(cx).map(|()| Ok(seen));
            }
            ready!((self.observer()).wait(direction, seen, waiter(), cx))?;
        }
    }

    /// Its readiness, for callers that do their own I/O.
    #[inline]
    pub(crate) fn observer(&self) -> Observer<'_> {
        self.registration.observer(Descriptor::of(&self.io))
    }

    #[inline]
    fn watch(&self) -> &Arc<Watch> {
        &self.registration.0
    }
}
