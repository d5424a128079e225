//! A run's network, which costs nothing until it is used.

use std::cell::{OnceCell, RefCell};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use super::endpoint;
use super::fabric::{Fabric, Shared};
use crate::net::simulated::{self, Endpoint, Protocol};
use crate::sim::world::choices::refused;
use crate::sim::world::hosts::{HostId, Hosts};
use crate::time::{Instant, ManualClock};

pub(crate) struct Network {
    clock: ManualClock,
    /// They say whose a new socket is.
    hosts: Rc<RefCell<Hosts>>,
    jitter: Duration,
    fabric: OnceCell<Arc<Shared>>,
}

impl Network {
    pub(in crate::sim::world) fn new(
        clock: ManualClock,
        hosts: Rc<RefCell<Hosts>>,
        jitter: Duration,
    ) -> Self {
        let fabric = OnceCell::new();
        Self {
            clock,
            hosts,
            jitter,
            fabric,
        }
    }

    pub fn install(self: &Rc<Self>) -> InstalledNetwork {
        InstalledNetwork(simulated::install(Some(Rc::<Self>::downgrade(self))))
    }

    #[inline]
    pub fn is_in_use(&self) -> bool {
        self.fabric.get().is_some()
    }

    pub fn with<T>(&self, change: impl FnOnce(&mut Fabric) -> T) -> T {
        self.fabric().with(change)
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.fabric.get()?.with(|fabric| fabric.next_deadline())
    }

    pub fn deliver_due(&self) {
        if let Some(fabric) = self.fabric.get() {
            fabric.with(Fabric::deliver_due);
        }
    }

    pub fn flush(&self) {
        if let Some(fabric) = self.fabric.get() {
            fabric.with(Fabric::uncork_all);
        }
    }

    pub fn crash(&self, host: HostId) {
        self.with(|fabric| fabric.crash(host));
    }

    /// Whether the search may cause one more crash or partition.
    pub fn may_have_outage(&self) -> bool {
        self.with(|fabric| fabric.may_have_outage())
    }

    pub fn count_outage(&self) {
        self.with(|fabric| fabric.links.outages += 1);
    }

    fn fabric(&self) -> &Arc<Shared> {
        self.fabric
            .get_or_init(|| Shared::new(self.clock.clone(), self.jitter))
    }
}

impl simulated::Network for Network {
    fn open(&self, protocol: Protocol, is_ipv6: bool) -> Box<dyn Endpoint> {
        let host = self.hosts.borrow().current();
        endpoint::open(self.fabric(), host, protocol, is_ipv6)
    }

    fn resolve(&self, name: &str) -> io::Result<IpAddr> {
        if name.eq_ignore_ascii_case("localhost") {
            return Ok(Ipv4Addr::LOCALHOST.into());
        }
        let host = self.hosts.borrow().named(name);
        host.map(HostId::ip).ok_or_else(|| {
            refused();
            let message = format!("cannot resolve {name:?}: no `sim::host` has that name");
            io::Error::new(ErrorKind::NotFound, message)
        })
    }
}

/// Keeps a simulation's network in place of the OS's.
pub(crate) struct InstalledNetwork(Option<Weak<dyn simulated::Network>>);

impl Drop for InstalledNetwork {
    fn drop(&mut self) {
        simulated::install(self.0.take());
    }
}
