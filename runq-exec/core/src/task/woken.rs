//! Which of an owner's many futures have been woken, so that it need not poll the others.

use std::sync::Arc;
use std::sync::atomic::Ordering::AcqRel;
use std::task::{Wake, Waker};

use super::key_queue::KeyQueue;
use crate::sync::{AtomicBool, Mutex, lock};

/// The keys of woken members, in wake order.
///
/// A key can outlive its member, so the owner checks [`Member::take_wake`] on whatever has the key.
#[derive(Default)]
pub(crate) struct Woken(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    keys: KeyQueue,
    owner: Option<Waker>,
}

/// What the waker of one future points to.
pub(crate) struct Member {
    key: usize,
    listed: AtomicBool,
    list: Arc<Mutex<State>>,
}

impl Woken {
    /// A member that has not been woken.
    pub(crate) fn member(&self, key: usize) -> Arc<Member> {
        Arc::new(Member {
            key,
            listed: AtomicBool::new(false),
            list: self.0.clone(),
        })
    }

    pub(crate) fn len(&self) -> usize {
        lock(&self.0).keys.len()
    }

    /// Takes the oldest key.
    pub(crate) fn pop(&self) -> Option<usize> {
        lock(&self.0).keys.take(0)
    }

    /// Takes the key at the place that `pick` gives, from their number. The oldest is at 0.
    pub(crate) fn pop_chosen(&self, pick: impl FnOnce(usize) -> usize) -> Option<usize> {
        let keys = &mut lock(&self.0).keys;
        keys.take(pick(keys.len()))
    }

    /// Wakes `owner` once there is a key, which may be now.
    pub(crate) fn notify(&self, owner: &Waker) {
        // Wakers are users' code, so they are cloned, woken and dropped outside the lock.
        let owner = owner.clone();
        let mut state = lock(&self.0);
        if state.keys.len() == 0 {
            let _replaced = state.owner.replace(owner);
            drop(state);
        } else {
            drop(state);
            owner.wake();
        }
    }
}

impl Drop for Woken {
    /// Members' wakers may live on, and must neither wake the owner nor keep its waker.
    fn drop(&mut self) {
        let _state = std::mem::take(&mut *lock(&self.0));
    }
}

impl Member {
    pub(crate) fn waker(self: &Arc<Self>) -> Waker {
        Waker::from(self.clone())
    }

    /// Whether it has been woken since the last call. Call this before the poll.
    pub(crate) fn take_wake(&self) -> bool {
        self.listed.swap(false, AcqRel)
    }

    /// Makes later wakes do nothing.
    pub(crate) fn retire(&self) {
        self.listed.swap(true, AcqRel);
    }
}

impl Wake for Member {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.listed.swap(true, AcqRel) {
            return;
        }
        let mut state = lock(&self.list);
        state.keys.push(self.key);
        let owner = state.owner.take();
        drop(state);
        if let Some(owner) = owner {
            owner.wake();
        }
    }
}
