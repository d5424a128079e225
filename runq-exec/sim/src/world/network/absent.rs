//! Stands in for the simulated network where there is no `net` module, and so no host.

use std::rc::Weak;
use std::time::Duration;

use runq_exec_core::seam::Key;
use runq_exec_core::time::{Instant, ManualClock};

use super::choices::Choices;

#[derive(Clone, Copy)]
pub enum HostId {}

pub struct Network;

impl Network {
    pub fn new(_: ManualClock, _: Weak<dyn Choices>, _jitter: Duration) -> Self {
        Self
    }

    pub fn install(&self) -> impl Sized + use<> {}

    pub fn is_in_use(&self) -> bool {
        false
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        None
    }

    pub fn deliver_due(&self) {}

    pub fn flush(&self, _is_idle: bool) {}

    pub fn host_that_may_crash(&self, _: Key) -> Option<HostId> {
        None
    }

    pub fn after_step(&self, _may_crash: Option<HostId>, _step: usize) {}

    pub fn close(&self) {}
}
