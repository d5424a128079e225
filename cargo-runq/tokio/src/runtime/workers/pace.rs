//! How long a worker's polls take, and what follows from that.

use std::time::Duration;

use super::primitives::Instant;

/// A worker looks at timers, sockets and the injector about this often, and after `MOST_POLLS`.
const BETWEEN_LOOKS: Duration = Duration::from_micros(100);
const MOST_POLLS: u32 = 61;
/// Queued work that takes less than this is done before a sleeping worker could come to help.
const BACKLOG: Duration = Duration::from_micros(40);

pub(super) struct Pace {
    /// A moving average, in nanoseconds. It is never zero.
    poll_nanos: u32,
    /// Since `start`.
    polls: u32,
    start: Instant,
    /// The value of `polls` at which the next look is due.
    look_at: u32,
    backlog: usize,
}

impl Pace {
    /// Takes polls to be slow, until it has timed some.
    pub fn new() -> Self {
        Self {
            poll_nanos: BACKLOG.as_nanos() as u32,
            polls: 0,
            start: Instant::now(),
            look_at: 1,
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

    /// Has the next look come within `polls` more.
    #[inline]
    pub fn look_within(&mut self, polls: usize) {
        let polls = polls.min(MOST_POLLS as usize) as u32;
        self.look_at = self.look_at.min(self.polls + polls);
    }

    /// Whether so many queued tasks are worth waking another worker for. The first is not, as this
    /// worker runs it next.
    #[inline]
    pub fn is_backlog(&self, tasks: usize) -> bool {
        tasks >= self.backlog
    }

    /// Takes the polls since the last call into the average.
    pub fn measure(&mut self) {
        let now = Instant::now();
        if let Some(sample) = (now - self.start).checked_div(self.polls) {
            // One poll that blocks must not outweigh many batches.
            let sample = sample.min(BETWEEN_LOOKS).as_nanos() as u32;
            self.poll_nanos = (self.poll_nanos + sample).div_ceil(2);
        }
        let polls_in = |time: Duration| time.as_nanos() as u32 / self.poll_nanos;
        self.look_at = polls_in(BETWEEN_LOOKS).clamp(1, MOST_POLLS);
        self.backlog = polls_in(BACKLOG).max(2) as usize;
        (self.polls, self.start) = (0, now);
    }

    pub fn since_measured(&self) -> Duration {
        Instant::now() - self.start
    }

    /// Leaves out the time since the last call of `measure`.
    pub fn resume(&mut self) {
        self.start = Instant::now();
    }
}
