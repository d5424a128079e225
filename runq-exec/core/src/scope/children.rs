//! The futures that a scope owns, and the order in which it polls them.

use std::cell::RefCell;
use std::mem;
use std::panic::resume_unwind;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, ready};

use slab::Slab;

use crate::choice::{Choice, choose};
use crate::runq::{budget, observable_waker};
use crate::task::woken::{Member, Woken};
use crate::unwind::{Guarded, catch, discard, drop_each};

pub(super) type ChildFuture<'scope> = Pin<Box<dyn Future<Output = ()> + 'scope>>;

/// The body's key, which no slab reaches.
const BODY: usize = usize::MAX;

/// The slab is never borrowed while user code runs, since that may spawn.
#[derive(Default)]
pub(super) struct Children<'scope> {
    slab: RefCell<Slab<Child<'scope>>>,
    woken: Woken,
}

struct Child<'scope> {
    member: Arc<Member>,
    /// `None` during its poll.
    future: Option<ChildFuture<'scope>>,
}

impl<'scope> Children<'scope> {
    pub(super) fn len(&self) -> usize {
        self.slab.borrow().len()
    }

    /// Adds a child, ready for its first poll.
    pub(super) fn add(&self, future: ChildFuture<'scope>) -> Arc<Member> {
        let mut slab = self.slab.borrow_mut();
        let member = self.woken.member(slab.vacant_key());
        slab.insert(Child {
            member: member.clone(),
            future: Some(future),
        });
        drop(slab);
        member.wake_by_ref();
        member
    }

    /// Makes as many polls as there are woken futures, so a child that yields makes the task yield.
    pub(super) fn poll_round<F: Future>(
        &self,
        body: &mut Body<'_, F>,
        cx: &mut Context<'_>,
    ) -> Poll<F::Output> {
        if !mem::replace(&mut body.has_begun, true) {
            budget::ask(cx, Choice::BudgetAtStart);
        }
        for polls in 0..self.woken.len() {
            if polls > 0 {
                budget::ask(cx, Choice::BudgetBetweenChildren);
            }
            ready!(budget::require(cx));
            match self.woken.pop_chosen(|n| choose(Choice::ScopeChild, n)) {
                Some(BODY) => body.poll(cx),
                Some(key) => self.poll_child(key, cx),
                None => break,
            }
            // Charged afterwards, so that no child is polled with nothing left to spend.
            let _ = budget::spend(cx);
        }
        if self.len() == 0
            && let Some(output) = body.output.take()
        {
            return Poll::Ready(output);
        }
        self.woken.notify(cx.waker());
        Poll::Pending
    }

    fn poll_child(&self, key: usize, cx: &Context<'_>) {
        let mut slab = self.slab.borrow_mut();
        let Some(child) = slab.get_mut(key).filter(|child| child.member.take_wake()) else {
            return;
        };
        let mut future = child.future.take().expect("one child is polled at a time");
        let waker = observable_waker(child.member.clone());
        drop(slab);

        let poll = match catch(|| budget::lend(cx, &waker, |cx| future.as_mut().poll(cx))) {
            Ok(poll) => poll,
            Err(payload) => {
                discard(future);
                resume_unwind(payload)
            }
        };
        if poll.is_pending() {
            self.slab.borrow_mut()[key].future = Some(future);
        } else {
            self.slab.borrow_mut().remove(key).member.retire();
        }
    }
}

impl Drop for Children<'_> {
    fn drop(&mut self) {
        drop_each(self.slab.get_mut().drain());
    }
}

/// The scope's own future, which queues like a child.
pub(super) struct Body<'a, F: Future> {
    future: Guarded<'a, F>,
    /// Whether the scope has been polled.
    has_begun: bool,
    has_ended: bool,
    member: Arc<Member>,
    output: Option<F::Output>,
}

impl<F: Future> Drop for Body<'_, F> {
    fn drop(&mut self) {
        drop_each(self.output.take());
    }
}

impl<'a, F: Future> Body<'a, F> {
    pub(super) fn new(future: Guarded<'a, F>, children: &Children<'_>) -> Self {
        let member = children.woken.member(BODY);
        member.wake_by_ref();
        Self {
            future,
            has_begun: false,
            has_ended: false,
            member,
            output: None,
        }
    }

    fn poll(&mut self, cx: &Context<'_>) {
        if self.has_ended {
            return;
        }
        self.member.take_wake();
        let waker = observable_waker(self.member.clone());
        if let Poll::Ready(output) = budget::lend(cx, &waker, |cx| self.future.pinned().poll(cx)) {
            self.member.retire();
            self.has_ended = true;
            self.output = Some(output);
        }
    }
}
