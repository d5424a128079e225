//! Each kind of a descriptor's readiness, for callers that do their own I/O.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use super::descriptor::Descriptor;
use super::readiness::Snapshot;
use super::waiters::Waiter;
use super::watch::Watch;
use super::{Direction, Interest, Ready, current};
use crate::runq::{WaitNote, budget, note_wait};

/// What the reactors know of one descriptor. It leaves them when it is dropped, so the descriptor
/// must still be open then.
#[derive(Default)]
pub struct Registration(pub(super) Arc<Watch>);

impl Registration {
    /// `descriptor` must be the same each time.
    #[inline]
    pub fn observer(&self, descriptor: Descriptor) -> Observer<'_> {
        let watch = &self.0;
        Observer { watch, descriptor }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.0.unbind();
    }
}

/// Takes a call's waker off its source when the call ends or is dropped.
pub(super) struct WaitingCall<'a> {
    watch: &'a Watch,
    direction: Direction,
    waiter: Option<Waiter>,
}

impl<'a> WaitingCall<'a> {
    pub(super) fn new(watch: &'a Watch, direction: Direction) -> Self {
        Self {
            watch,
            direction,
            waiter: None,
        }
    }

    pub(super) fn waiter(&mut self, new: fn(&Watch) -> Waiter) -> Waiter {
        *self.waiter.get_or_insert_with(|| new(self.watch))
    }
}

impl Drop for WaitingCall<'_> {
    fn drop(&mut self) {
        if let Some(waiter) = self.waiter {
            self.watch.stop_waiting(self.direction, waiter);
        }
    }
}

/// Takes from the budget.
type Spend = fn(&Context<'_>) -> Poll<()>;

/// What was ready at one moment.
#[derive(Clone, Copy)]
pub struct ReadyEvent {
    pub ready: Ready,
    seen: [Snapshot; 2],
}

/// A registration together with its descriptor.
#[derive(Clone, Copy)]
pub struct Observer<'a> {
    watch: &'a Arc<Watch>,
    descriptor: Descriptor,
}

impl Observer<'_> {
    /// Waits for any part of `interest`. Any number of calls may wait at once.
    pub async fn ready(self, interest: Interest) -> io::Result<ReadyEvent> {
        self.ready_within(interest, budget::spend_if_own).await
    }

    async fn ready_within(self, interest: Interest, spend: Spend) -> io::Result<ReadyEvent> {
        // What is ready already may be joined by an end, though nobody waits for that.
        self.listen(interest)?;
        let mut calls = Direction::BOTH.map(|direction| WaitingCall::new(self.watch, direction));
        let mut waiter = |direction| calls[direction as usize].waiter(Watch::new_observer);
        poll_fn(|cx| self.poll_as(interest, cx, spend, &mut waiter)).await
    }

    /// Keeps only the latest waker, which it shares with the other `poll_` methods of `direction`.
    pub fn poll_ready(
        self,
        direction: Direction,
        cx: &Context<'_>,
    ) -> Poll<io::Result<ReadyEvent>> {
        self.poll_as(Interest::of(direction), cx, budget::spend, |_| Waiter::Poll)
    }

    /// Forgets `kinds`, unless they have been reported again since `event`.
    pub fn clear(self, event: ReadyEvent, kinds: Ready) {
        for (direction, seen) in Direction::BOTH.into_iter().zip(event.seen) {
            self.watch.readiness(direction).clear_kinds(seen, kinds);
        }
    }

    /// Runs `op` if any part of `interest` is ready. After `WouldBlock`, that part is not.
    pub fn try_io<R>(
        self,
        interest: Interest,
        op: impl FnOnce() -> io::Result<R>,
    ) -> io::Result<R> {
        let mut event = self.look(interest);
        if event.ready.is_empty() {
            // No event is taken in while nobody waits, and the caller may never wait.
            self.listen(interest)?;
            current::refresh();
            event = self.look(interest);
        }
        match event.ready.is_empty() {
            true => Err(ErrorKind::WouldBlock.into()),
            false => self.attempt(event, op),
        }
    }

    /// Runs `op` whenever `interest` is ready, until it gives something other than `WouldBlock`.
    pub async fn async_io<R>(
        self,
        interest: Interest,
        mut op: impl FnMut() -> io::Result<R>,
    ) -> io::Result<R> {
        loop {
            let event = self.ready_within(interest, budget::spend).await?;
            match self.attempt(event, &mut op) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                result => return result,
            }
        }
    }

    /// Takes `kinds` to be ready, until an operation finds otherwise.
    #[cfg(feature = "runtime")]
    pub(crate) fn assume(self, kinds: Ready) {
        for direction in Direction::BOTH {
            self.watch.readiness(direction).assume(direction, kinds);
        }
    }

    /// Has `cx` woken at the next event. Ready if there has been one since `seen`.
    pub(super) fn wait(
        self,
        direction: Direction,
        seen: Snapshot,
        waiter: Waiter,
        cx: &Context<'_>,
    ) -> Poll<io::Result<()>> {
        let Self { watch, descriptor } = self;
        let poll = current::with_registry(|registry| {
            watch.wait(registry, descriptor, direction, seen, waiter, cx.waker())
        })?;
        if poll.is_pending() {
            note_wait(WaitNote::Io {
                descriptor: descriptor.number(),
                writing: direction == Direction::Write,
            });
        }
        poll
    }

    fn listen(self, interest: Interest) -> io::Result<()> {
        current::with_registry(|registry| {
            let listen = |direction| self.watch.listen(registry, self.descriptor, direction);
            interest.directions().try_for_each(listen)
        })?
    }

    fn attempt<R>(self, event: ReadyEvent, op: impl FnOnce() -> io::Result<R>) -> io::Result<R> {
        op().inspect_err(|error| {
            if error.kind() == ErrorKind::WouldBlock {
                self.clear(event, event.ready);
            }
        })
    }

    fn look(self, interest: Interest) -> ReadyEvent {
        let seen = Direction::BOTH.map(|direction| self.watch.readiness(direction).get());
        let ready = interest.select(seen[0].kinds() | seen[1].kinds());
        ReadyEvent { ready, seen }
    }

    fn poll_as(
        self,
        interest: Interest,
        cx: &Context<'_>,
        spend: Spend,
        mut waiter: impl FnMut(Direction) -> Waiter,
    ) -> Poll<io::Result<ReadyEvent>> {
        loop {
            let event = self.look(interest);
            if !event.ready.is_empty() {
                current::require()?;
                ready!(spend(cx));
                return Poll::Ready(Ok(event));
            }
            let mut has_changed = false;
            for direction in interest.directions() {
                let seen = event.seen[direction as usize];
                has_changed |= self
                    .wait(direction, seen, waiter(direction), cx)?
                    .is_ready();
            }
            if !has_changed {
                return Poll::Pending;
            }
        }
    }
}
