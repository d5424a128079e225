//! The moments with nothing ready that `advance` waits for.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::task::{Poll, Waker};

use runq_exec_core::seam::lock_std;
use runq_exec_core::time::Instant;

/// The first moment, from `not_before` on, at which nothing is ready.
pub(crate) struct Stall {
    pub not_before: Instant,
    state: Mutex<State>,
}

enum State {
    Awaited(Option<Waker>),
    Reached,
}

/// By time, and then in the order that they were first awaited. Some may have been dropped.
#[derive(Default)]
pub(crate) struct Stalls(RefCell<VecDeque<(Instant, Weak<Stall>)>>);

impl Stalls {
    pub fn add(&self, stall: &Arc<Stall>) {
        let mut all = self.0.borrow_mut();
        let place = all.partition_point(|(time, _)| *time <= stall.not_before);
        all.insert(place, (stall.not_before, Arc::downgrade(stall)));
    }

    pub fn earliest(&self) -> Option<Arc<Stall>> {
        let is_pending = |stall: &Arc<Stall>| matches!(*stall.lock(), State::Awaited(_));
        let mut all = self.0.borrow_mut();
        loop {
            match all.front()?.1.upgrade().filter(is_pending) {
                None => all.pop_front(),
                pending => return pending,
            };
        }
    }
}

impl Stall {
    pub(crate) fn new(not_before: Instant) -> Arc<Self> {
        let state = Mutex::new(State::Awaited(None));
        Arc::new(Self { not_before, state })
    }

    pub(crate) fn reach(&self) {
        let before = std::mem::replace(&mut *self.lock(), State::Reached);
        if let State::Awaited(Some(waker)) = before {
            waker.wake();
        }
    }

    /// Calls `add` the first time.
    pub(crate) fn poll(&self, waker: &Waker, add: impl FnOnce()) -> Poll<()> {
        let waker = waker.clone();
        let replaced = match &mut *self.lock() {
            State::Reached => return Poll::Ready(()),
            State::Awaited(stored) => stored.replace(waker),
        };
        if replaced.is_none() {
            add();
        }
        Poll::Pending
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        lock_std(&self.state)
    }
}
