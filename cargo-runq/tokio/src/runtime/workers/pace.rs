//! How long a worker's polls take, and what follows from that.

use std::time::Duration;

use super::primitives::Instant;

/// A busy worker looks at the injector about this often.
const BETWEEN_LOOKS: Duration = Duration::from_micros(200);
/// And at timers and sockets about this often. If that were more often, a worker under load would
/// never run out of tasks, and so would never steal from one that the OS has stopped.
const BETWEEN_DRIVER_LOOKS: Duration = Duration::from_millis(5);
/// A worker that has not run out of tasks for this long sees whether another needs relief.
const BETWEEN_RELIEFS: Duration = Duration::from_millis(1);
/// Queued work that takes less than this is done before a sleeping worker could come to help.
const BACKLOG: Duration = Duration::from_micros(40);

pub(super) struct Pace {
    /// However quick the polls, it looks at both after this many: tokio's `event_interval`.
    most_polls: u32,
    /// A moving average, in nanoseconds. It is never zero.
    poll_nanos: u32,
    /// Since `start`.
    polls: u32,
    start: Instant,
    /// When it last tried to steal.
    last_steal: Instant,
    /// The values of `polls` at which the next look is due, and the next that includes the driver.
    look_at: u32,
    driver_look_at: u32,
    backlog: usize,
}

impl Pace {
    /// Takes polls to be slow, until it has timed some.
    pub fn new(most_polls: u32) -> Self {
        Self {
            most_polls,
            last_steal: Instant::now(),
            poll_nanos: BACKLOG.as_nanos() as u32,
            polls: 0,
            start: Instant::now(),
            look_at: 1,
            driver_look_at: 1,
            backlog: 2,
        }
    }

    #[inline]
    pub fn is_look_due(&self) -> bool {
        self.polls >= self.look_at
    }

    #[inline]
    pub fn count_poll(&mut self) {
        self.polls += 1;
    }

    /// Has the next look at the driver come within `polls` more.
    #[inline]
    pub fn look_within(&mut self, polls: usize) {
        let at = (self.polls).saturating_add(polls.min(self.most_polls as usize) as u32);
        self.look_at = self.look_at.min(at);
        self.driver_look_at = self.driver_look_at.min(at);
    }

    /// Whether so many queued tasks are worth waking another worker for. The first is not, as this
    /// worker runs it next.
    #[inline]
    pub fn is_backlog(&self, tasks: usize) -> bool {
        tasks >= self.backlog
    }

    /// Counts a look, and says whether that should include the driver.
    pub fn look(&mut self) -> bool {
        self.measure();
        let is_driver_due = self.driver_look_at == 0;
        if is_driver_due {
            self.plan_looks(self.most_polls);
        }
        is_driver_due
    }

    /// Takes the polls since the last call into the average.
    pub fn measure(&mut self) {
        let now = Instant::now();
        if let Some(sample) = (now - self.start).checked_div(self.polls) {
            // One poll that blocks must not outweigh many others.
            let sample = sample.min(BETWEEN_LOOKS).as_nanos() as u32;
            self.poll_nanos = (self.poll_nanos + sample).div_ceil(2);
        }
        self.backlog = self.polls_in(BACKLOG).max(2) as usize;
        self.plan_looks(self.driver_look_at.saturating_sub(self.polls));
        (self.polls, self.start) = (0, now);
    }

    pub fn note_steal(&mut self) {
        self.last_steal = self.start;
    }

    pub fn is_relief_due(&self) -> bool {
        self.start - self.last_steal >= BETWEEN_RELIEFS
    }

    pub fn since_measured(&self) -> Duration {
        Instant::now() - self.start
    }

    /// Starts afresh after a sleep.
    pub fn resume(&mut self) {
        self.start = Instant::now();
        self.note_steal();
        self.plan_looks(self.most_polls);
    }

    fn plan_looks(&mut self, most_polls: u32) {
        self.driver_look_at = self.polls_in(BETWEEN_DRIVER_LOOKS).min(most_polls);
        self.look_at = self.polls_in(BETWEEN_LOOKS).min(self.driver_look_at);
    }

    fn polls_in(&self, time: Duration) -> u32 {
        (time.as_nanos() as u32 / self.poll_nanos).max(1)
    }
}
