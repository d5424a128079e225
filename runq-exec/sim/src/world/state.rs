//! One run's clock, hosts and network.

use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::time::Duration;

use runq_exec_core::seam::{Key, Leaf, SimulatedTime, per_thread};
use runq_exec_core::time::{Instant, ManualClock};
use runq_exec_search::model::Topic;

use super::choices::{self, Choices, ask};
use super::hosts::{HostId, HostState, Hosts};
use super::network::{InstalledNetwork, Network};
use super::stalls::Stalls;

pub struct World {
    pub clock: ManualClock,
    pub(crate) stalls: Stalls,
    began: Instant,
    choices: Weak<dyn Choices>,
    pub(super) hosts: Rc<RefCell<Hosts>>,
    pub(super) network: Rc<Network>,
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
        let (clock, hosts) = (ManualClock::new(), Rc::<RefCell<Hosts>>::default());
        Rc::new(Self {
            stalls: Stalls::default(),
            began: clock.now(),
            network: Rc::new(Network::new(clock.clone(), hosts.clone(), jitter)),
            clock,
            choices,
            hosts,
        })
    }

    /// The thread's world, for the public function of this name.
    #[track_caller]
    pub(super) fn current(function: &str) -> Rc<Self> {
        let Some(world) = Self::try_current() else {
            outside_simulation(function)
        };
        world
    }

    pub(crate) fn try_current() -> Option<Rc<Self>> {
        CURRENT.with(|current| current.borrow().upgrade())
    }

    /// Puts this world in place of the real one, on this thread.
    pub(crate) fn enter(self: &Rc<Self>) -> Entered {
        Entered {
            world: CURRENT.with(|it| it.replace(Rc::downgrade(self))),
            choices: choices::install(Some(self.choices.clone())),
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
        let hosts = self.hosts.borrow();
        hosts.downtime.map(|_| hosts.above(Leaf::at(key).queue))
    }

    pub fn after_step(&self, may_crash: Option<HostId>, step: usize) {
        // Tasks that never block must not keep a write or a wake held back for ever.
        if step.is_multiple_of(64) {
            self.network.flush(false);
        }
        let crashed = std::mem::take(&mut self.hosts.borrow_mut().crashed);
        for host in crashed.iter().filter(|host| !host.is_up()) {
            host.drop_tasks();
        }
        let host = may_crash.and_then(|id| self.hosts.borrow().state(id));
        if let Some(host) = host.filter(|host| host.is_up()) {
            self.crash_if_chosen(&host);
        }
    }

    /// Drops the hosts' closures, while a panic in their destructors can still fail the run.
    pub fn close(&self) {
        drop(self.hosts.take());
    }

    pub(super) fn crash(&self, host: &HostState) {
        host.kill();
        self.network.crash(host.id);
    }

    fn crash_if_chosen(&self, host: &Rc<HostState>) {
        let downtime = self.hosts.borrow().downtime;
        let Some(downtime) = downtime.filter(|_| self.network.may_have_outage()) else {
            return;
        };
        let detail = |_| format!("crash {} for {downtime:?}", host.name);
        if ask(Topic::Crash, 2, detail) == 1 {
            self.network.count_outage();
            self.crash(host);
            host.drop_tasks();
            host.start(Some(downtime));
        }
    }
}

/// Restores what the thread had before, when dropped.
pub(crate) struct Entered {
    world: Weak<World>,
    choices: Option<Weak<dyn Choices>>,
    time: Option<SimulatedTime>,
    _network: InstalledNetwork,
}

impl Drop for Entered {
    fn drop(&mut self) {
        drop(CURRENT.with(|it| it.replace(std::mem::take(&mut self.world))));
        choices::install(self.choices.take());
        SimulatedTime::install(self.time.take());
    }
}
