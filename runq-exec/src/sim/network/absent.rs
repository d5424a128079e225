//! Stands in for the simulated network where there is no `net` module.

use std::rc::Weak;

use super::run::Simulation;
use crate::runq::Key;
use crate::time::Instant;

#[derive(Default)]
pub(super) struct World {}

pub(super) struct Plugged;

impl Plugged {
    pub fn new(_: Weak<Simulation>) -> Self {
        Self
    }
}

pub(super) struct Exposed;

impl World {
    pub fn is_in_use(&self) -> bool {
        false
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        None
    }

    pub fn deliver_due(&self) {}

    pub fn flush(&self) {}

    pub fn before_step(&self, _: Key) -> Exposed {
        Exposed
    }

    pub fn after_step(&self, _: &Simulation, _: Exposed, _step: usize) {}

    pub fn close(&self) {}
}
