//! A run's network, which costs nothing until it is used.

use std::cell::{Cell, OnceCell, RefCell};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use runq_exec_core::seam::net::{self as simulated, Endpoint, Inode, Protocol};
use runq_exec_core::time::{Instant, ManualClock};
use runq_exec_search::model::Topic;

use super::endpoint;
use super::fabric::{Fabric, LockedFabric};
use crate::world::choices::ask;
use crate::world::hosts::{HostId, Hosts};

pub(crate) struct Network {
    clock: ManualClock,
    /// They say whose a new socket is.
    hosts: Rc<RefCell<Hosts>>,
    jitter: Duration,
    fabric: OnceCell<Arc<LockedFabric>>,
    is_whole_process: Cell<bool>,
    /// The first thing that was asked for and is not simulated.
    unsimulated: OnceCell<String>,
}

impl Network {
    pub(in crate::world) fn new(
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
            is_whole_process: Cell::new(false),
            unsimulated: OnceCell::new(),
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

    pub fn flush(&self, is_idle: bool) {
        if let Some(fabric) = self.fabric.get() {
            fabric.with(|fabric| {
                fabric.uncork_all();
                fabric.wake_more_readers(is_idle);
            });
            drop(fabric.with(Fabric::close_abandoned));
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

    fn fabric(&self) -> &Arc<LockedFabric> {
        self.fabric.get_or_init(|| {
            LockedFabric::new(self.clock.clone(), self.jitter, self.is_whole_process.get())
        })
    }

    pub fn simulate_whole_process(&self) {
        assert!(!self.is_in_use(), "the network is in use already");
        self.is_whole_process.set(true);
    }

    pub fn outside(&self) -> Outside {
        let ask = |fabric: &mut Fabric| (fabric.unreached.first(), fabric.has_stray_socket());
        let (refusal, has_stray_socket) =
            self.fabric.get().map_or((None, false), |it| it.with(ask));
        let unsimulated = self.unsimulated.get().cloned();
        Outside {
            unsimulated,
            refusal,
            has_stray_socket,
        }
    }
}

/// What a run has met that lies outside the simulation.
#[derive(Debug, Default, PartialEq)]
pub struct Outside {
    /// The first thing that was asked for and is not simulated. The run then proves nothing.
    pub unsimulated: Option<String>,
    /// The first address or name that led out of the test, and so nowhere. It may explain a failure.
    pub refusal: Option<String>,
    /// Whether `into_std` gave out a shadow that was not given back. No I/O works on one, so this
    /// too may explain a failure.
    pub has_stray_socket: bool,
}

impl simulated::Network for Network {
    fn open(&self, protocol: Protocol, is_ipv6: bool) -> Box<dyn Endpoint> {
        let host = self.hosts.borrow().current();
        endpoint::open(self.fabric(), host, protocol, is_ipv6)
    }

    fn pair(&self, protocol: Protocol) -> [Box<dyn Endpoint>; 2] {
        let host = self.hosts.borrow().current();
        let ids = self.with(|fabric| fabric.pair_unix(host, protocol));
        ids.map(|id| endpoint::own(self.fabric(), id, protocol))
    }

    fn unpark(&self, shadow: Inode) -> Option<Box<dyn Endpoint>> {
        let (id, protocol) = self.with(|fabric| fabric.unpark(shadow))?;
        Some(endpoint::own(self.fabric(), id, protocol))
    }

    fn is_whole_process(&self) -> bool {
        self.is_whole_process.get()
    }

    fn note_unsimulated(&self, what: &str) {
        self.unsimulated.get_or_init(|| what.into());
    }

    fn is_lookup_late(&self, name: &str) -> bool {
        let detail = |_| format!("have its lookup of {name:?} wait for the resolver");
        ask(Topic::Lookup, 2, detail) == 1
    }

    fn resolve(&self, name: &str) -> io::Result<IpAddr> {
        if name.eq_ignore_ascii_case("localhost") {
            return Ok(Ipv4Addr::LOCALHOST.into());
        }
        let host = self.hosts.borrow().named(name);
        host.map(HostId::ip).ok_or_else(|| {
            self.with(|fabric| fabric.note_refusal(name.to_owned()));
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
