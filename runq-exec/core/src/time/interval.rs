//! Ticks at a fixed period.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_core::{FusedStream, Stream};

use super::{Instant, Sleep, sleep_until};

/// Lateness up to this is the system's jitter, which must not make a schedule drift.
const JITTER: Duration = Duration::from_millis(5);

/// Ticks at once, and then every `period`.
///
/// ```
/// use std::time::Duration;
/// use runq_exec::time::interval;
///
/// # runq_exec::block_on(async {
/// let mut ticks = interval(Duration::from_millis(2));
/// let first = ticks.tick().await;
/// let second = ticks.tick().await;
/// assert_eq!(second - first, ticks.period());
/// # });
/// ```
///
/// # Panics
/// If `period` is zero.
#[track_caller]
pub fn interval(period: Duration) -> Interval {
    interval_at(Instant::timer_start(), period)
}

/// Ticks at `start`, and then every `period`.
///
/// # Panics
/// If `period` is zero.
#[track_caller]
pub fn interval_at(start: Instant, period: Duration) -> Interval {
    assert!(!period.is_zero(), "an interval's period must be non-zero");
    Interval {
        next: sleep_until(start),
        period,
        on_missed: MissedTickBehavior::default(),
    }
}

/// What an [`Interval`] does after a tick is taken a whole period late, or more than 5 ms late.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum MissedTickBehavior {
    /// Gives every tick of the schedule, as fast as they are taken, until it has caught up.
    #[default]
    Burst,
    /// Starts a new schedule, one period after the late tick was taken.
    Delay,
    /// Drops the ticks that have passed, and goes on with the next one of the schedule.
    Skip,
}

/// The ticks of [`interval`] and [`interval_at`], and an endless [`Stream`] of them.
///
/// Each tick gives the instant at which it was due. Dropping the interval leaves nothing behind.
#[derive(Debug)]
#[must_use = "an interval does nothing unless its ticks are awaited"]
pub struct Interval {
    next: Sleep,
    period: Duration,
    on_missed: MissedTickBehavior,
}

impl Interval {
    /// Waits for the next tick. Dropping the future loses no tick.
    pub async fn tick(&mut self) -> Instant {
        poll_fn(|cx| self.poll_tick(cx)).await
    }

    /// Takes the next tick if it is due, and otherwise wakes `cx` when it is.
    pub fn poll_tick(&mut self, cx: &mut Context<'_>) -> Poll<Instant> {
        ready!(Pin::new(&mut self.next).poll(cx));
        let due = self.next.deadline();
        self.next.reset(self.tick_after(due));
        Poll::Ready(due)
    }

    fn tick_after(&self, due: Instant) -> Instant {
        let on_schedule = due + self.period;
        if self.on_missed == MissedTickBehavior::Burst {
            return on_schedule;
        }
        let now = Instant::now();
        let late = now - due;
        if late <= JITTER && late < self.period {
            on_schedule
        } else if self.on_missed == MissedTickBehavior::Delay {
            now + self.period
        } else {
            const NANOS: u128 = 1_000_000_000;
            let into_period = late.as_nanos() % self.period.as_nanos();
            let (seconds, nanos) = (into_period / NANOS, into_period % NANOS);
            now + (self.period - Duration::new(seconds as u64, nanos as u32))
        }
    }

    /// Puts the next tick one period from now.
    pub fn reset(&mut self) {
        self.reset_after(self.period);
    }

    /// Makes the next tick due now.
    pub fn reset_immediately(&mut self) {
        self.reset_at(Instant::now());
    }

    /// Puts the next tick `delay` from now.
    pub fn reset_after(&mut self, delay: Duration) {
        self.reset_at(Instant::now() + delay);
    }

    /// Puts the next tick at `deadline`. Later ones follow it at the same period.
    pub fn reset_at(&mut self, deadline: Instant) {
        self.next.reset(deadline);
    }

    /// The time between ticks.
    pub fn period(&self) -> Duration {
        self.period
    }

    /// What it does after a late tick.
    pub fn missed_tick_behavior(&self) -> MissedTickBehavior {
        self.on_missed
    }

    /// Chooses what it does after a late tick.
    pub fn set_missed_tick_behavior(&mut self, behavior: MissedTickBehavior) {
        self.on_missed = behavior;
    }
}

impl Stream for Interval {
    type Item = Instant;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Instant>> {
        self.poll_tick(cx).map(Some)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (usize::MAX, None)
    }
}

impl FusedStream for Interval {
    fn is_terminated(&self) -> bool {
        false
    }
}
