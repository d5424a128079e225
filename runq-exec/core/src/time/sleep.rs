//! The future that waits for a deadline, on which the other timers are built.

use std::cell::Cell;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use super::current::with_current;
use super::queue::Rank;
use super::timers::Binding;
use super::{Instant, Timers};
use crate::runq::{WaitNote, budget, note_wait};
use crate::sync::per_thread;

per_thread! {
    static SLEEPS_MADE: Cell<u64> = Cell::new(0);
}

/// Waits until `duration` has passed, counted from this call.
///
/// Outside an executor it counts from the real time, so make a sleep for a
/// [`ManualClock`](super::ManualClock) inside a task, or with its executor entered.
///
/// A sleep of [`Duration::MAX`] never ends.
///
/// ```
/// use std::time::Duration;
/// use runq_exec::time::{Instant, sleep};
///
/// # runq_exec::block_on(async {
/// let start = Instant::now();
/// sleep(Duration::from_millis(2)).await;
/// assert!(start.elapsed() >= Duration::from_millis(2));
/// # });
/// ```
#[inline]
pub fn sleep(duration: Duration) -> Sleep {
    sleep_until(Instant::timer_start() + duration)
}

/// Waits until `deadline`.
#[inline]
pub fn sleep_until(deadline: Instant) -> Sleep {
    let serial = SLEEPS_MADE.with(|made| made.replace(made.get() + 1));
    Sleep {
        rank: Rank { deadline, serial },
        binding: None,
        has_ended: false,
    }
}

/// The future of [`sleep`] and [`sleep_until`].
///
/// It is never ready before its deadline, and is ready whenever it is polled after it, unless its
/// task has used up its budget and must yield first. Sleeps made on one thread with equal deadlines
/// fire in the order they were made. Dropping one, on any thread, leaves nothing behind.
///
/// # Panics
/// If it is polled on a thread with no executor running or entered.
#[must_use = "a sleep does nothing unless it is awaited"]
pub struct Sleep {
    rank: Rank,
    binding: Option<Binding>,
    /// Whether a poll has seen the deadline pass.
    has_ended: bool,
}

impl Sleep {
    /// The instant at which it ends.
    pub fn deadline(&self) -> Instant {
        self.rank.deadline
    }

    /// Whether the deadline has passed, even if the sleep has never been polled.
    pub fn is_elapsed(&self) -> bool {
        let now = || {
            self.binding
                .as_ref()
                .map_or_else(Instant::now, Binding::now)
        };
        self.has_ended || self.rank.deadline <= now()
    }

    /// Sets a new deadline, even after the sleep has ended. A task that is waiting on the sleep
    /// need not poll it again to be woken at the new time.
    #[inline]
    pub fn reset(&mut self, deadline: Instant) {
        (self.rank.deadline, self.has_ended) = (deadline, false);
        let Some(binding) = &self.binding else { return };
        let moved = with_current(|timers| timers.reschedule(binding, self.rank));
        // Its executor may be asleep on another thread, so the waiting task sets the timer anew.
        if moved != Some(true)
            && let Some(waker) = self.unbind()
        {
            waker.wake();
        }
    }

    pub(super) fn is_due_without_a_wait(&self) -> bool {
        self.binding.is_none() && self.is_elapsed()
    }

    /// Polls without the budget.
    #[inline]
    pub(crate) fn poll_deadline(&mut self, cx: &Context<'_>) -> Poll<()> {
        self.poll_by(Timers::now, cx)
    }

    /// The same, at the time that `now` gives.
    #[inline]
    pub(crate) fn poll_by(
        &mut self,
        now: impl Fn(&Timers) -> Instant,
        cx: &Context<'_>,
    ) -> Poll<()> {
        if self.has_ended || self.rank.deadline <= with_timers(now) {
            self.has_ended = true;
            self.unbind();
            return Poll::Ready(());
        }
        self.wake_at_deadline(cx.waker().clone());
        note_wait(WaitNote::Timer(self.rank.deadline.into_std()));
        Poll::Pending
    }

    #[inline]
    fn wake_at_deadline(&mut self, mut waker: Waker) {
        if let Some(binding) = &self.binding {
            match with_timers(|timers| timers.replace_waker(binding, waker)) {
                Ok(_replaced) => return,
                Err(unused) => waker = unused,
            }
            self.unbind();
        }
        self.binding = Some(with_timers(|timers| timers.bind(self.rank, waker)));
    }

    /// Cancels the timer until the next poll. Gives its waker, if it was pending.
    #[inline]
    pub(crate) fn unbind(&mut self) -> Option<Waker> {
        let mut binding = self.binding.take();
        let waker = binding.as_ref()?.remove();
        with_current(|timers| timers.recycle(&mut binding));
        waker
    }
}

#[inline]
fn with_timers<T>(look: impl FnOnce(&Timers) -> T) -> T {
    with_current(look).unwrap_or_else(|| no_executor())
}

#[cold]
fn no_executor() -> ! {
    panic!(
        "a timer was polled with no executor running or entered on this thread; await it inside \
         `runq_exec::block_on` or `#[runq_exec::main]`, or in a spawned task"
    )
}

impl Future for Sleep {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let has_waited = self.binding.is_some();
        ready!(self.poll_deadline(cx));
        if !has_waited {
            budget::may_run_out(cx);
        }
        budget::spend(cx)
    }
}

impl Drop for Sleep {
    #[inline]
    fn drop(&mut self) {
        self.unbind();
    }
}

impl fmt::Debug for Sleep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sleep")
            .field("deadline", &self.rank.deadline)
            .finish_non_exhaustive()
    }
}
