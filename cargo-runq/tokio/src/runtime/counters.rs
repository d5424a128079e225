//! What a worker counts for the metrics.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::primitives::lock;

/// The clock is read under the lock, so that the busy time never goes back.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Counters(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    parks_and_unparks: u64,
    /// Up to `working_since`.
    busy_time: Duration,
    working_since: Option<Instant>,
}

impl Counters {
    pub fn parks_and_unparks(&self) -> u64 {
        lock(&self.0).parks_and_unparks
    }

    pub fn busy_time(&self) -> Duration {
        let counts = lock(&self.0);
        counts.busy_time + (counts.working_since).map_or(Duration::ZERO, |it| it.elapsed())
    }

    pub(super) fn start_work(&self) {
        lock(&self.0).start_work();
    }

    pub(super) fn stop_work(&self) {
        lock(&self.0).stop_work();
    }

    pub(super) fn count_park(&self, park: &mut dyn FnMut()) {
        let count = |change: fn(&mut Counts)| {
            let counts = &mut lock(&self.0);
            counts.parks_and_unparks += 1;
            change(counts);
        };
        count(Counts::stop_work);
        park();
        count(Counts::start_work);
    }
}

impl Counts {
    fn start_work(&mut self) {
        self.working_since.get_or_insert(Instant::now());
    }

    fn stop_work(&mut self) {
        let now = Instant::now();
        self.busy_time += now - self.working_since.take().unwrap_or(now);
    }
}
