//! How a server tells its connections to end, and learns that they have.
//!
//! The tasks are detached. A `JoinSet` would receive their panics, and so hide them from the
//! executor's policy and from a simulation.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use slab::Slab;

/// What a server wants of its connections.
#[derive(Clone, Copy, Default)]
pub(super) enum Phase {
    #[default]
    Serving,
    /// Finish the requests in flight, then close.
    Draining,
    /// Close now.
    Dropped,
}

#[derive(Default)]
struct Members {
    phase: Cell<Phase>,
    members: RefCell<Slab<Option<Waker>>>,
    /// Woken when the last member leaves.
    drainer: Cell<Option<Waker>>,
}

/// The server's end. Dropping it tells the connections to close.
#[derive(Default)]
pub(super) struct Connections(Rc<Members>);

impl Connections {
    pub fn admit(&self) -> Member {
        Member {
            key: self.0.members.borrow_mut().insert(None),
            all: self.0.clone(),
        }
    }

    /// Asks the connections to finish, and waits until all have.
    pub async fn drain(&self) {
        self.announce(Phase::Draining);
        poll_fn(|cx| {
            if self.0.members.borrow().is_empty() {
                return Poll::Ready(());
            }
            self.0.drainer.set(Some(cx.waker().clone()));
            Poll::Pending
        })
        .await;
    }

    fn announce(&self, phase: Phase) {
        self.0.phase.set(phase);
        // These are the wakers of our own tasks, which run nothing when woken.
        for (_, waker) in self.0.members.borrow().iter() {
            waker.iter().for_each(Waker::wake_by_ref);
        }
    }
}

impl Drop for Connections {
    fn drop(&mut self) {
        self.announce(Phase::Dropped);
    }
}

/// A connection's end, which its task holds for as long as it lives.
pub(super) struct Member {
    all: Rc<Members>,
    key: usize,
}

impl Member {
    /// The phase now. The task is woken when it changes.
    #[inline]
    pub fn phase(&self, cx: &Context<'_>) -> Phase {
        let mut members = self.all.members.borrow_mut();
        let waker = members[self.key].get_or_insert_with(|| cx.waker().clone());
        waker.clone_from(cx.waker());
        self.all.phase.get()
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        self.all.members.borrow_mut().remove(self.key);
        let was_last = self.all.members.borrow().is_empty();
        if was_last && let Some(drainer) = self.all.drainer.take() {
            drainer.wake();
        }
    }
}
