//! The wakers that wait on one direction of a socket, real or simulated.

use std::iter;
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::Waker;

use crate::sync::WakerMap;

/// Who waits. Each has at most one waker, so a new one replaces the last.
#[derive(Clone, Copy)]
pub enum Waiter {
    /// All the `poll_` methods of a direction.
    Poll,
    /// One call of an `async` method. Lower numbers wake first.
    Call(NonZeroU64),
    /// One call that waits for some kinds of readiness. Every event wakes all of these.
    Observer(u64),
}

impl Waiter {
    /// A call that wakes after all those that `calls` has counted.
    pub(crate) fn next_call(calls: &AtomicU64) -> Self {
        Self::Call(NonZeroU64::MIN.saturating_add(calls.fetch_add(1, Relaxed)))
    }

    pub(crate) fn next_observer(calls: &AtomicU64) -> Self {
        Self::Observer(calls.fetch_add(1, Relaxed))
    }
}

/// It never wakes or drops a waker, but hands it back, because its owner holds a lock.
#[derive(Default)]
pub struct Waiters {
    poll: Option<Waker>,
    calls: WakerMap,
    observers: WakerMap,
}

impl Waiters {
    pub(crate) fn any(&self) -> bool {
        self.poll.is_some() || self.has_calls() || !self.observers.is_empty()
    }

    pub fn has_calls(&self) -> bool {
        !self.calls.is_empty()
    }

    /// Sets or removes the waker of `waiter`, and returns the one that it had.
    pub fn replace(&mut self, waiter: Waiter, waker: Option<Waker>) -> Option<Waker> {
        match (waiter, waker) {
            (Waiter::Poll, waker) => std::mem::replace(&mut self.poll, waker),
            (Waiter::Call(number), Some(waker)) => self.calls.insert(number.get(), waker),
            (Waiter::Call(number), None) => self.calls.remove(&number.get()),
            (Waiter::Observer(number), Some(waker)) => self.observers.insert(number, waker),
            (Waiter::Observer(number), None) => self.observers.remove(&number),
        }
    }

    /// Takes the waker of the call that has waited longest.
    pub(super) fn take_first_call(&mut self) -> Option<Waker> {
        self.calls.pop_first().map(|(_, waker)| waker)
    }

    /// Moves every waker to `woken`, in the order to wake them.
    pub fn take_all(&mut self, woken: &mut Vec<Waker>) {
        self.take(usize::MAX, woken);
    }

    /// Like `take_all`, but leaves the calls past the first `most_calls`.
    pub fn take(&mut self, most_calls: usize, woken: &mut Vec<Waker>) {
        woken.extend(self.poll.take());
        woken.extend(iter::from_fn(|| self.take_first_call()).take(most_calls));
        self.take_observers(woken);
    }

    pub(super) fn take_observers(&mut self, woken: &mut Vec<Waker>) {
        while let Some((_, waker)) = self.observers.pop_first() {
            woken.push(waker);
        }
    }
}
