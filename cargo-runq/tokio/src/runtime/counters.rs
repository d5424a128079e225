//! What a worker counts for the metrics.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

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
    fn lock(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn parks_and_unparks(&self) -> u64 {
        self.lock().parks_and_unparks
    }

    pub fn busy_time(&self) -> Duration {
        let counts = self.lock();
        counts.busy_time + (counts.working_since).map_or(Duration::ZERO, |it| it.elapsed())
    }

    pub(super) fn start_work(&self) {
        self.lock().start_work();
    }

    pub(super) fn stop_work(&self) {
        self.lock().stop_work();
    }

    /// Counts the time for which the result lives.
    pub(super) fn while_working(&self) -> impl Drop {
        struct Working<'a>(&'a Counters);
        impl Drop for Working<'_> {
            fn drop(&mut self) {
                self.0.stop_work();
            }
        }
        self.start_work();
        Working(self)
    }

    pub(super) fn park(&self, sleep: &mut dyn FnMut()) {
        let count = |change: fn(&mut Counts)| {
            let counts = &mut self.lock();
            counts.parks_and_unparks += 1;
            change(counts);
        };
        count(Counts::stop_work);
        sleep();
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
