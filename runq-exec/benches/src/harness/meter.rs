//! What is measured over the steady part of a workload.

use std::cell::Cell;
use std::time::Instant;

use super::allocator;

/// A quantity to measure. A workload starts and stops it, and need not know which it is.
#[derive(Clone, Copy)]
pub enum Meter {
    Time,
    Allocations,
    ResidentMemory,
}

impl Meter {
    pub fn unit(self) -> &'static str {
        match self {
            Meter::Time => "ns",
            Meter::Allocations => "allocations",
            Meter::ResidentMemory => "bytes",
        }
    }

    pub fn start(self) -> Started {
        match self {
            Meter::Time => Started::Time(Instant::now()),
            Meter::Allocations => {
                allocator::start_counting();
                Started::Allocations
            }
            Meter::ResidentMemory => Started::ResidentMemory(resident_bytes()),
        }
    }
}

/// A meter that is running.
#[must_use]
pub enum Started {
    Time(Instant),
    Allocations,
    ResidentMemory(f64),
}

impl Started {
    /// The amount used since the start, for each of `ops` operations.
    pub fn stop(self, ops: u64) -> f64 {
        let total = match self {
            Started::Time(start) => start.elapsed().as_nanos() as f64,
            Started::Allocations => allocator::stop_counting() as f64,
            Started::ResidentMemory(before) => resident_bytes() - before,
        };
        total / ops as f64
    }
}

fn resident_bytes() -> f64 {
    let stats = memory_stats::memory_stats().expect("this system reports no resident memory");
    stats.physical_mem as f64
}

/// Meters operations that are spread over many tasks: it skips a warm-up, measures a fixed number
/// and then closes, so neither spawning nor ending the tasks is in the figure.
pub struct Window {
    meter: Meter,
    ops: u64,
    /// Operations until the meter next starts or stops.
    left: Cell<u64>,
    started: Cell<Option<Started>>,
    figure: Cell<Option<f64>>,
}

impl Window {
    pub fn new(meter: Meter, warm_up: u64, ops: u64) -> Self {
        Window {
            meter,
            ops,
            left: Cell::new(warm_up.max(1)),
            started: Cell::new(None),
            figure: Cell::new(None),
        }
    }

    /// Records one operation.
    #[inline]
    pub fn count(&self) {
        self.left.set(self.left.get() - 1);
        if self.left.get() == 0 {
            self.start_or_stop();
        }
    }

    #[cold]
    fn start_or_stop(&self) {
        match self.started.take() {
            None => {
                self.left.set(self.ops);
                self.started.set(Some(self.meter.start()));
            }
            Some(started) => {
                self.figure.set(Some(started.stop(self.ops)));
                self.left.set(u64::MAX);
            }
        }
    }

    #[inline]
    pub fn is_closed(&self) -> bool {
        self.figure.get().is_some()
    }

    pub fn figure(&self) -> f64 {
        self.figure
            .get()
            .expect("the workload ended before doing all its operations")
    }
}
