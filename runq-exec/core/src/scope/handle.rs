//! The way from a scope's child to whoever wants its output.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker, ready};

use super::children::ChildFuture;
use crate::runq::Unspawned;
use crate::task::woken::Member;

/// A future for the output of a [`Scope`](super::Scope)'s child.
///
/// It gives the output itself: a child's panic unwinds from the scope, and aborting a child uses up
/// its handle. Dropping the handle leaves the child running, and the scope still waits for it.
pub struct ScopedJoinHandle<'scope, T> {
    outcome: Rc<Outcome<T>>,
    /// `None` if the scope was being dropped, and refused the child.
    member: Option<Arc<Member>>,
    scope: PhantomData<&'scope ()>,
}

struct Outcome<T> {
    output: Cell<Option<T>>,
    waiter: Cell<Option<Waker>>,
    aborted: Cell<bool>,
}

impl<'scope, T: 'scope> ScopedJoinHandle<'scope, T> {
    /// Makes a child of `future`, and gives it to `add`.
    pub(super) fn start(
        future: &mut Unspawned<impl Future<Output = T> + 'scope>,
        add: impl FnOnce(ChildFuture<'scope>) -> Option<Arc<Member>>,
    ) -> Self {
        let outcome = Rc::new(Outcome {
            output: Cell::new(None),
            waiter: Cell::new(None),
            aborted: Cell::new(false),
        });
        let member = add(Box::pin(Reporting {
            future: future.take(),
            outcome: outcome.clone(),
        }));
        Self {
            outcome,
            member,
            scope: PhantomData,
        }
    }
}

impl<T> ScopedJoinHandle<'_, T> {
    /// Cancels the child. It is never polled again, and the scope drops it after the caller's poll.
    pub fn abort(self) {
        self.outcome.aborted.set(true);
        if let Some(member) = self.member {
            member.wake();
        }
    }

    /// Whether the child has ended, and its future has been dropped.
    pub fn is_finished(&self) -> bool {
        Rc::strong_count(&self.outcome) == 1
    }
}

impl<T> Future for ScopedJoinHandle<'_, T> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        if let Some(output) = self.outcome.output.take() {
            return Poll::Ready(output);
        }
        assert!(
            !self.is_finished(),
            "a ScopedJoinHandle was polled after it had given its output, or its scope had ended"
        );
        self.outcome.waiter.set(Some(cx.waker().clone()));
        Poll::Pending
    }
}

impl<T> fmt::Debug for ScopedJoinHandle<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScopedJoinHandle")
            .field("finished", &self.is_finished())
            .finish()
    }
}

pin_project_lite::pin_project! {
    /// A child as the scope polls it. An `async` block would hold `future` twice.
    struct Reporting<F: Future> {
        #[pin]
        future: F,
        outcome: Rc<Outcome<F::Output>>,
    }
}

impl<F: Future> Future for Reporting<F> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let this = self.project();
        if !this.outcome.aborted.get() {
            let output = ready!(this.future.poll(cx));
            // With no handle it is dropped here, apart from the future, since both may panic.
            if Rc::strong_count(this.outcome) > 1 {
                this.outcome.output.set(Some(output));
            }
            if let Some(waiter) = this.outcome.waiter.take() {
                waiter.wake();
            }
        }
        Poll::Ready(())
    }
}
