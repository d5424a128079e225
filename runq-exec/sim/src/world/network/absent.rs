//! Stands in for the simulated network where there is no `net` module.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use runq_exec_core::time::{Instant, ManualClock};

use super::hosts::{HostId, Hosts};

pub(super) struct Network;

pub(super) struct InstalledNetwork;

impl Network {
    pub fn new(_: ManualClock, _: Rc<RefCell<Hosts>>, _jitter: Duration) -> Self {
        Self
    }

    pub fn install(&self) -> InstalledNetwork {
        InstalledNetwork
    }

    pub fn is_in_use(&self) -> bool {
        false
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        None
    }

    pub fn deliver_due(&self) {}

    pub fn flush(&self, _is_idle: bool) {}

    pub fn crash(&self, _: HostId) {}

    pub fn may_have_outage(&self) -> bool {
        false
    }

    pub fn count_outage(&self) {}
}
