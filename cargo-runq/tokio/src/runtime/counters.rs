//! What a worker counts for the metrics.

use std::time::{Duration, Instant};

/// It is kept under a lock. The clock is read while that is held, so the busy time never goes back.
#[derive(Default)]
pub(crate) struct Counters {
    pub parks_and_unparks: u64,
    /// Up to `working_since`.
    busy_time: Duration,
    working_since: Option<Instant>,
}

impl Counters {
    pub fn busy_time(&self) -> Duration {
        self.busy_time + self.working_since.map_or(Duration::ZERO, |it| it.elapsed())
    }

    pub fn set_working(&mut self, is_working: bool) {
        let now = Instant::now();
        self.busy_time += now - self.working_since.unwrap_or(now);
        self.working_since = is_working.then_some(now);
    }

    /// Counts a park, or the unpark after it.
    pub fn set_parked(&mut self, is_parked: bool) {
        self.parks_and_unparks += 1;
        self.set_working(!is_parked);
    }
}
