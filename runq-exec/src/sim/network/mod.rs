//! The simulated network: hosts, the links between them, and their sockets.
//!
//! Sockets are `Send`, so what they share, the `Fabric`, is behind a lock. Hosts hold users'
//! closures and groups, so they stay on the simulation's thread, in its `World`.

mod endpoint;
mod fabric;
mod faults;
mod host;
mod link;
mod ports;
mod tcp;
mod udp;

use std::cell::{OnceCell, RefCell};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr};
use std::rc::Weak;
use std::sync::Arc;

pub use faults::{Faults, set_faults};
pub use host::{Host, host, partition, repair};

use super::run::Simulation;
use crate::executor::current_queue;
use crate::net::simulated::{self, Endpoint, Network, Protocol};
use crate::runq::{Key, Leaf};
use crate::time::Instant;
use fabric::{HostId, Shared};
use host::Hosts;

/// A run's network, which costs nothing until it is used.
#[derive(Default)]
pub(super) struct World {
    fabric: OnceCell<Arc<Shared>>,
    hosts: RefCell<Hosts>,
}

/// Keeps a simulation's network in place of the OS's.
pub(super) struct Plugged(Option<Weak<dyn Network>>);

impl Plugged {
    pub fn new(simulation: Weak<Simulation>) -> Self {
        Self(simulated::install(Some(simulation)))
    }
}

impl Drop for Plugged {
    fn drop(&mut self) {
        simulated::install(self.0.take());
    }
}

/// The host that the search may crash, once the poll that is about to run has returned.
pub(super) struct Exposed(Option<HostId>);

impl World {
    #[inline]
    pub fn is_in_use(&self) -> bool {
        self.fabric.get().is_some()
    }

    /// When the next packet arrives.
    pub fn next_deadline(&self) -> Option<Instant> {
        self.fabric.get()?.with(|fabric| fabric.next_deadline())
    }

    pub fn deliver_due(&self) {
        if let Some(fabric) = self.fabric.get() {
            fabric.with(|fabric| fabric.deliver_due());
        }
    }

    /// Nothing is ready, so no write that has been held back will be joined by another.
    pub fn flush(&self) {
        if let Some(fabric) = self.fabric.get() {
            fabric.with(|fabric| fabric.uncork_all());
        }
    }

    pub fn before_step(&self, key: Key) -> Exposed {
        let hosts = self.hosts.borrow();
        Exposed(hosts.may_crash.then(|| hosts.above(Leaf::at(key).queue)))
    }

    pub fn after_step(&self, simulation: &Simulation, exposed: Exposed, step: usize) {
        // Tasks that never block must not keep a write held back for ever.
        if step.is_multiple_of(64) {
            self.flush();
        }
        if !self.hosts.borrow().dying.is_empty() {
            host::sweep_the_dying(simulation);
        }
        if let Some(host) = exposed.0 {
            host::crash_if_chosen(simulation, host);
        }
    }

    /// Drops the hosts' closures, while the run can still take the blame for their destructors.
    pub fn close(&self) {
        drop(self.hosts.take());
    }
}

impl Simulation {
    fn fabric(&self) -> &Arc<Shared> {
        let new = || Shared::new(self.clock.clone());
        self.world.fabric.get_or_init(new)
    }

    fn current_host(&self) -> HostId {
        let hosts = self.world.hosts.borrow();
        current_queue().map_or(HostId::TEST, |queue| hosts.above(queue))
    }
}

impl Network for Simulation {
    fn open(&self, protocol: Protocol, is_ipv6: bool) -> Box<dyn Endpoint> {
        endpoint::open(self.fabric(), self.current_host(), protocol, is_ipv6)
    }

    fn resolve(&self, name: &str) -> io::Result<IpAddr> {
        if name.eq_ignore_ascii_case("localhost") {
            return Ok(Ipv4Addr::LOCALHOST.into());
        }
        let host = self.fabric().with(|fabric| fabric.host_named(name));
        host.map(HostId::ip).ok_or_else(|| {
            let message = format!("cannot resolve {name:?}: no `sim::host` has that name");
            io::Error::new(ErrorKind::NotFound, message)
        })
    }
}
