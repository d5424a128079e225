//! The moments with nothing ready that `advance` waits for.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Poll, Waker};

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

#[derive(Default)]
pub(crate) struct Stalls {
    /// By time, and then in the order that they were first awaited. Some may have been dropped.
    awaited: RefCell<BTreeMap<(Instant, u64), Weak<Stall>>>,
    count: Cell<u64>,
}

impl Stalls {
    pub fn add(&self, stall: &Arc<Stall>) {
        let rank = (stall.not_before, self.count.replace(self.count.get() + 1));
        (self.awaited.borrow_mut()).insert(rank, Arc::downgrade(stall));
    }

    pub fn earliest(&self) -> Option<Arc<Stall>> {
        let is_pending = |stall: &Arc<Stall>| matches!(*stall.lock(), State::Awaited(_));
        let mut awaited = self.awaited.borrow_mut();
        loop {
            let first = awaited.first_entry()?;
            match first.get().upgrade().filter(is_pending) {
                None => first.remove(),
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
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
