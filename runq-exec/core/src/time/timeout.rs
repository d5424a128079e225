//! Deadlines on futures and on tag waits.

use std::fmt;
use std::hash::Hash;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use pin_project_lite::pin_project;

use super::{Elapsed, Instant, Sleep, sleep_until};
use crate::choice::{Choice, is_simulated};
use crate::runq::{Observed, budget, observer};
use crate::tag::Wait;

/// Gives the output of `future`, or [`Elapsed`] once `duration` has passed, counted from this call.
///
/// The future is polled first, so one that is ready wins even after the deadline.
///
/// ```
/// use std::future::{pending, ready};
/// use std::time::Duration;
/// use runq_exec::time::timeout;
///
/// # runq_exec::block_on(async {
/// let limit = Duration::from_millis(2);
/// assert_eq!(timeout(limit, ready(7)).await.unwrap(), 7);
/// assert!(timeout(limit, pending::<()>()).await.is_err());
/// # });
/// ```
#[inline]
pub fn timeout<F: IntoFuture>(duration: Duration, future: F) -> Timeout<F::IntoFuture> {
    // Not through `timeout_at`, as a debug build would copy the future once more.
    let deadline = Instant::timer_start() + duration;
    Timeout {
        future: future.into_future(),
        sleep: sleep_until(deadline),
        has_yielded: false,
    }
}

/// Like [`timeout`], with the deadline as an instant.
#[inline]
pub fn timeout_at<F: IntoFuture>(deadline: Instant, future: F) -> Timeout<F::IntoFuture> {
    Timeout {
        future: future.into_future(),
        sleep: sleep_until(deadline),
        has_yielded: false,
    }
}

pin_project! {
    /// The future of [`timeout`] and [`timeout_at`]. Dropping it drops the future inside.
    ///
    /// # Panics
    /// If it has to wait on a thread with no executor running or entered.
    #[derive(Debug)]
    #[must_use = "a timeout does nothing unless it is awaited"]
    pub struct Timeout<F> {
        #[pin]
        future: F,
        sleep: Sleep,
        has_yielded: bool,
    }
}

impl<F> Timeout<F> {
    /// The future inside.
    pub fn get_ref(&self) -> &F {
        &self.future
    }

    /// The future inside.
    pub fn get_mut(&mut self) -> &mut F {
        &mut self.future
    }

    /// Takes the deadline off the future.
    pub fn into_inner(self) -> F {
        self.future
    }
}

impl<F: Future> Future for Timeout<F> {
    type Output = Result<F::Output, Elapsed>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        if is_simulated() && !*this.has_yielded && this.sleep.is_due_without_a_wait() {
            budget::ask(cx, Choice::BudgetAtStart);
        }
        let began_without_budget = budget::is_spent();
        if let Poll::Ready(output) = this.future.as_mut().poll(cx) {
            this.sleep.unbind();
            return Poll::Ready(Ok(output));
        }
        // The check needs no budget, since an always-ready future leaves none.
        ready!(this.sleep.poll_deadline(cx));
        // A loop of expired timeouts must still yield. Each does so once at most, so that a
        // neighbour in the task that takes the whole budget cannot hold it up.
        let had_no_chance = began_without_budget || budget::was_taken_away();
        if budget::spend(cx).is_pending() && had_no_chance && !*this.has_yielded {
            *this.has_yielded = true;
            return Poll::Pending;
        }
        if *this.has_yielded
            && began_without_budget
            && let Some(_renewed) = budget::renew_if_foreign(cx)
            && let poll @ Poll::Ready(_) = this.future.poll(cx)
        {
            return poll.map(Ok);
        }
        if let Some(observer) = observer() {
            observer(Observed::TimedOut);
        }
        Poll::Ready(Err(Elapsed))
    }
}

impl<T: Eq + Hash + Clone> Wait<T> {
    /// Gives the tag, or [`Elapsed`] once `duration` has passed, counted from this call.
    ///
    /// A signal that counted this waiter is never reported as a timeout, even if it came from
    /// another thread just as the time ran out. [`timeout`] around a wait does not promise that.
    pub fn timeout(self, duration: Duration) -> WaitTimeout<T> {
        WaitTimeout(timeout(duration, self))
    }
}

/// The future of [`Wait::timeout`]. Dropping it drops the wait.
#[must_use = "a wait is withdrawn when it is dropped"]
pub struct WaitTimeout<T: Eq + Hash + Clone>(Timeout<Wait<T>>);

impl<T: Eq + Hash + Clone> Future for WaitTimeout<T> {
    type Output = Result<T, Elapsed>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let result = ready!(Pin::new(&mut self.0).poll(cx));
        Poll::Ready(result.or_else(|elapsed| self.0.future.finish_now().ok_or(elapsed)))
    }
}

impl<T: Eq + Hash + Clone> futures_core::FusedFuture for WaitTimeout<T> {
    fn is_terminated(&self) -> bool {
        self.0.future.is_terminated()
    }
}

impl<T: Eq + Hash + Clone> fmt::Debug for WaitTimeout<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WaitTimeout")
            .field("wait", &self.0.future)
            .field("deadline", &self.0.sleep.deadline())
            .finish()
    }
}
