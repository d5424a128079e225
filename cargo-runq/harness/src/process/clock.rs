//! What a process keeps of time, beside its world's clock.

use std::cell::Cell;
use std::time::Duration;

use runq_exec_search::model::Plan;

/// std's clocks show the world's time, and a little more, so that no two readings are equal.
pub(super) struct Clock {
    pub seed: u64,
    pub start: Duration,
    pub drift: Cell<Duration>,
    /// The steps since nothing was ready.
    pub busy_steps: Cell<usize>,
    /// The time that spins in a row have taken, and the process's progress when they began.
    pub spun: Cell<(Duration, u64)>,
    pub ticking: Cell<Ticking>,
}

/// The jumps of the clock, which are looked at now and then for a hang beside a ticking timer.
#[derive(Clone, Copy, Default)]
pub(super) struct Ticking {
    pub jumps: usize,
    /// The number of steps at the last look.
    pub steps: usize,
    /// The time of the last look that found more than ticking.
    pub since: Duration,
}

impl Clock {
    pub fn new(plan: Option<&Plan>) -> Self {
        let seed = plan.map_or(0, |plan| plan.random_seed);
        Self {
            seed,
            start: Duration::from_secs(1_000_000) + Duration::from_nanos((seed as u32).into()),
            drift: Cell::default(),
            busy_steps: Cell::new(0),
            spun: Cell::default(),
            ticking: Cell::default(),
        }
    }
}
