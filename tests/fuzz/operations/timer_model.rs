//! Sleeps on a manual clock, beside the order in which they should fire.

use std::collections::BTreeSet;

use runq_exec::time::{Instant, ManualClock, Sleep};

#[derive(Default)]
pub struct Timers {
    pub clock: ManualClock,
    /// In order of creation.
    pub sleeps: Vec<Option<Sleep>>,
    /// The deadline and index of each sleep that owes a wake.
    pub pending: BTreeSet<(Instant, usize)>,
}

impl Timers {
    pub fn next_deadline(&self) -> Option<Instant> {
        self.pending.first().map(|&(deadline, _)| deadline)
    }

    pub fn withdraw(&mut self, index: usize) -> bool {
        let before = self.pending.len();
        self.pending.retain(|&(_, other)| other != index);
        self.pending.len() < before
    }
}
