//! The seam through which `advance` waits for a simulation to stall.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Poll, Waker};

use super::Instant;

/// The first moment, from `not_before` on, at which nothing is ready.
pub(crate) struct Stall {
    pub not_before: Instant,
    state: Mutex<State>,
}

enum State {
    Awaited(Option<Waker>),
    Come,
}

thread_local! {
    /// The stalls that are awaited, if the thread is in a simulation.
    static AWAITED: RefCell<Option<Vec<Weak<Stall>>>> = const { RefCell::new(None) };
}

impl Stall {
    pub(super) fn new(not_before: Instant) -> Arc<Self> {
        let state = Mutex::new(State::Awaited(None));
        Arc::new(Self { not_before, state })
    }

    /// Replaces the thread's list of awaited stalls, and returns the one before.
    pub(crate) fn install(awaited: Option<Vec<Weak<Self>>>) -> Option<Vec<Weak<Self>>> {
        AWAITED.replace(awaited)
    }

    pub(crate) fn any_is_awaited() -> bool {
        AWAITED.with_borrow(|awaited| awaited.as_ref().is_some_and(|all| !all.is_empty()))
    }

    pub(crate) fn earliest() -> Option<Arc<Self>> {
        AWAITED.with_borrow_mut(|awaited| {
            let awaited = awaited.as_mut()?;
            let is_pending = |stall: Arc<Self>| matches!(*stall.lock(), State::Awaited(_));
            awaited.retain(|stall| stall.upgrade().is_some_and(is_pending));
            let pending = awaited.iter().filter_map(Weak::upgrade);
            pending.min_by_key(|stall| stall.not_before)
        })
    }

    pub(crate) fn come(&self) {
        let before = std::mem::replace(&mut *self.lock(), State::Come);
        if let State::Awaited(Some(waker)) = before {
            waker.wake();
        }
    }

    /// `None` outside a simulation.
    pub(super) fn poll(self: &Arc<Self>, waker: &Waker) -> Option<Poll<()>> {
        let waker = waker.clone();
        let replaced = match &mut *self.lock() {
            State::Come => return Some(Poll::Ready(())),
            State::Awaited(stored) => stored.replace(waker),
        };
        if replaced.is_none() {
            AWAITED
                .with_borrow_mut(|all| all.as_mut().map(|all| all.push(Arc::downgrade(self))))?;
        }
        Some(Poll::Pending)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
