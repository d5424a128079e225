//! How long a worker's polls take, and so when its maintenance is due.
//!
//! Reading the clock at each poll would cost too much. So each interval below is turned into a
//! number of polls, by the average time of a poll.

use std::time::Duration;

use super::primitives::Instant;

/// A busy worker does maintenance about this often.
const MAINTENANCE_INTERVAL: Duration = Duration::from_micros(200);
/// It polls the driver about this often. If that were more often, a worker under load would never
/// run out of tasks, and so would never steal from one that the OS has stopped.
const DRIVER_INTERVAL: Duration = Duration::from_millis(5);
/// A worker that has not run out of tasks for this long sees whether another is stuck or overloaded.
const REBALANCE_INTERVAL: Duration = Duration::from_millis(1);
/// Queued work that takes less than this is done before a parked worker could come to help.
const BACKLOG: Duration = Duration::from_micros(40);

pub(super) struct Stats {
    /// The most polls of tasks between two polls of the driver, however quick they are.
    event_interval: u32,
    /// A moving average, in nanoseconds. It is never zero.
    poll_nanos: u32,
    /// Since `start`.
    polls: u32,
    start: Instant,
    /// When it last tried to steal.
    last_steal: Instant,
    /// The values of `polls` at which maintenance is next due, and next includes the driver.
    maintenance_at: u32,
    driver_at: u32,
    /// So many queued tasks are worth notifying another worker for. One is not, as this worker runs
    /// it next.
    pub backlog: usize,
}

impl Stats {
    /// Takes polls to be slow, until it has timed some.
    pub fn new(event_interval: u32) -> Self {
        Self {
            event_interval,
            last_steal: Instant::now(),
            poll_nanos: BACKLOG.as_nanos() as u32,
            polls: 0,
            start: Instant::now(),
            maintenance_at: 1,
            driver_at: 1,
            backlog: 2,
        }
    }

    #[inline]
    pub fn is_maintenance_due(&self) -> bool {
        self.polls >= self.maintenance_at
    }

    #[inline]
    pub fn count_poll(&mut self) {
        self.polls += 1;
    }

    /// Has the driver polled after at most `polls` more tasks.
    #[inline]
    pub fn poll_driver_within(&mut self, polls: usize) {
        let at = (self.polls).saturating_add(polls.min(self.event_interval as usize) as u32);
        self.maintenance_at = self.maintenance_at.min(at);
        self.driver_at = self.driver_at.min(at);
    }

    /// Plans the next maintenance, and says whether this one should poll the driver.
    pub fn start_maintenance(&mut self) -> bool {
        self.measure();
        let is_driver_due = self.driver_at == 0;
        if is_driver_due {
            self.plan_maintenance(self.event_interval);
        }
        is_driver_due
    }

    /// Takes the polls since the last call into the average.
    pub fn measure(&mut self) {
        let now = Instant::now();
        if let Some(sample) = (now - self.start).checked_div(self.polls) {
            // One poll that blocks must not outweigh many others.
            let sample = sample.min(MAINTENANCE_INTERVAL).as_nanos() as u32;
            self.poll_nanos = (self.poll_nanos + sample).div_ceil(2);
        }
        self.backlog = self.polls_in(BACKLOG).max(2) as usize;
        self.plan_maintenance(self.driver_at.saturating_sub(self.polls));
        (self.polls, self.start) = (0, now);
    }

    pub fn note_steal(&mut self) {
        self.last_steal = self.start;
    }

    pub fn is_rebalance_due(&self) -> bool {
        self.start - self.last_steal >= REBALANCE_INTERVAL
    }

    pub fn since_measured(&self) -> Duration {
        Instant::now() - self.start
    }

    /// Starts afresh after a park.
    pub fn resume(&mut self) {
        self.start = Instant::now();
        self.note_steal();
        self.plan_maintenance(self.event_interval);
    }

    fn plan_maintenance(&mut self, driver_within: u32) {
        self.driver_at = self.polls_in(DRIVER_INTERVAL).min(driver_within);
        self.maintenance_at = self.polls_in(MAINTENANCE_INTERVAL).min(self.driver_at);
    }

    fn polls_in(&self, time: Duration) -> u32 {
        (time.as_nanos() as u32 / self.poll_nanos).max(1)
    }
}
