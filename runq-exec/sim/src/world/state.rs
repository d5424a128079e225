//! One run's clock and network.

use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::time::Duration;

use runq_exec_core::seam::{Key, SimulatedTime, per_thread};
use runq_exec_core::time::{Instant, ManualClock};

use super::choices::Choices;
use super::network::{HostId, InstalledNetwork, Network};
use super::stalls::Stalls;

pub struct World {
    pub clock: ManualClock,
    pub(crate) stalls: Stalls,
    began: Instant,
    pub(super) network: Rc<Network>,
    /// The first thing that a whole process asked for and is not simulated.
    #[cfg(all(feature = "whole-process", unix))]
    pub(super) unsimulated: std::cell::OnceCell<String>,
}

per_thread! {
    static CURRENT: RefCell<Weak<World>> = RefCell::new(Weak::new());
}

#[cold]
#[track_caller]
pub(crate) fn outside_simulation(function: &str) -> ! {
    panic!(
        "`sim::{function}` was called outside a simulation; call it in a \
         `#[runq_exec::test]` or in `Sim::check`"
    )
}

impl World {
    pub(crate) fn new(choices: Weak<dyn Choices>, jitter: Duration) -> Rc<Self> {
        let clock = ManualClock::new();
        Rc::new(Self {
            stalls: Stalls::default(),
            began: clock.now(),
            network: Rc::new(Network::new(clock.clone(), choices, jitter)),
            clock,
            #[cfg(all(feature = "whole-process", unix))]
            unsimulated: Default::default(),
        })
    }

    pub(crate) fn try_current() -> Option<Rc<Self>> {
        CURRENT.with(|current| current.borrow().upgrade())
    }

    /// Puts this world in place of the real one, on this thread.
    pub(crate) fn enter(self: &Rc<Self>) -> Entered {
        Entered {
            world: CURRENT.with(|it| it.replace(Rc::downgrade(self))),
            time: SimulatedTime::install(Some(SimulatedTime {
                clock: self.clock.clone(),
                starts_timers: true,
            })),
            _network: self.network.install(),
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.clock.now() - self.began
    }

    /// Whether there are hosts or sockets.
    #[inline]
    pub fn is_in_use(&self) -> bool {
        self.network.is_in_use()
    }

    /// When the next packet arrives.
    pub fn next_deadline(&self) -> Option<Instant> {
        self.network.next_deadline()
    }

    pub fn deliver_due(&self) {
        self.network.deliver_due();
    }

    /// Nothing is ready, so no write that has been held back will be joined by another.
    pub fn flush(&self) {
        self.network.flush(true);
    }

    /// The host that the search may crash, once the poll of `key` has returned.
    #[inline]
    pub fn host_that_may_crash(&self, key: Key) -> Option<HostId> {
        self.network.host_that_may_crash(key)
    }

    pub fn after_step(&self, may_crash: Option<HostId>, step: usize) {
        self.network.after_step(may_crash, step);
    }

    /// Drops the hosts' closures, while a panic in their destructors can still fail the run.
    pub fn close(&self) {
        self.network.close();
    }
}

/// Restores what the thread had before, when dropped.
pub(crate) struct Entered {
    world: Weak<World>,
    time: Option<SimulatedTime>,
    _network: InstalledNetwork,
}

impl Drop for Entered {
    fn drop(&mut self) {
        drop(CURRENT.with(|it| it.replace(std::mem::take(&mut self.world))));
        SimulatedTime::install(self.time.take());
    }
}
