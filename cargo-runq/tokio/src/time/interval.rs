//! Ticks at a fixed period.

use std::future::poll_fn;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use base::time::MissedTickBehavior;

use super::instant::Instant;
use super::sleep::Timer;

/// A tick that is later than this has been missed.
const TOLERANCE: Duration = Duration::from_millis(5);

#[track_caller]
pub fn interval(period: Duration) -> Interval {
    interval_at(Instant::now(), period)
}

#[track_caller]
pub fn interval_at(start: Instant, period: Duration) -> Interval {
    assert!(!period.is_zero(), "`period` must be non-zero.");
    Interval {
        timer: Timer::new(start),
        period,
        on_missed: MissedTickBehavior::default(),
    }
}

#[derive(Debug)]
pub struct Interval {
    timer: Timer,
    period: Duration,
    on_missed: MissedTickBehavior,
}

impl Interval {
    pub async fn tick(&mut self) -> Instant {
        poll_fn(|cx| self.poll_tick(cx)).await
    }

    pub fn poll_tick(&mut self, cx: &mut Context<'_>) -> Poll<Instant> {
        ready!(self.timer.poll(cx));
        let (due, now) = (self.timer.deadline, Instant::now());
        let last = match self.on_missed {
            _ if now - due <= TOLERANCE => due,
            MissedTickBehavior::Burst => due,
            MissedTickBehavior::Delay => now,
            MissedTickBehavior::Skip => {
                let into_period = (now - due).as_nanos() % self.period.as_nanos();
                now - Duration::from_nanos(into_period as u64)
            }
        };
        self.reset_at(last.later(self.period));
        Poll::Ready(due)
    }

    pub fn reset(&mut self) {
        self.reset_after(self.period);
    }

    pub fn reset_immediately(&mut self) {
        self.reset_at(Instant::now());
    }

    pub fn reset_after(&mut self, after: Duration) {
        self.reset_at(Instant::now().later(after));
    }

    pub fn reset_at(&mut self, deadline: Instant) {
        self.timer.reset(deadline);
    }

    pub fn missed_tick_behavior(&self) -> MissedTickBehavior {
        self.on_missed
    }

    pub fn set_missed_tick_behavior(&mut self, behavior: MissedTickBehavior) {
        self.on_missed = behavior;
    }

    pub fn period(&self) -> Duration {
        self.period
    }

    pub fn deadline(&self) -> Instant {
        self.timer.deadline
    }
}
