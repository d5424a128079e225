//! What a worker counts for the metrics.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Counters {
    pub busy_nanos: AtomicU64,
    pub parks_and_unparks: AtomicU64,
}

/// The time for which one thread runs a worker.
pub(super) struct Shift<'a> {
    counters: &'a Counters,
    woke: Cell<Instant>,
}

impl Counters {
    pub(super) fn start_shift(&self) -> Shift<'_> {
        Shift {
            counters: self,
            woke: Cell::new(Instant::now()),
        }
    }
}

impl Shift<'_> {
    pub fn park(&self, sleep: &mut dyn FnMut()) {
        self.count_busy_time();
        self.counters.parks_and_unparks.fetch_add(1, Relaxed);
        sleep();
        self.counters.parks_and_unparks.fetch_add(1, Relaxed);
        self.woke.set(Instant::now());
    }

    fn count_busy_time(&self) {
        let nanos = self.woke.get().elapsed().as_nanos() as u64;
        self.counters.busy_nanos.fetch_add(nanos, Relaxed);
    }
}

impl Drop for Shift<'_> {
    fn drop(&mut self) {
        self.count_busy_time();
    }
}
