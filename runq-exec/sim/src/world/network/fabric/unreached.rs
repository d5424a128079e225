//! What a run has tried to reach in vain, where a real run might find a server.

use std::collections::BTreeSet;
use std::net::SocketAddr;

/// No more than this many are remembered.
const MOST: usize = 1024;

#[derive(PartialEq)]
pub(crate) enum Target {
    /// Nothing listens at this address of a simulated host.
    Port(SocketAddr),
    Other(String),
}

#[derive(Default)]
pub(crate) struct Unreached {
    targets: Vec<Target>,
    /// Those that the run has bound at any time. No other server can be there.
    pub own_ports: BTreeSet<u16>,
}

impl Unreached {
    pub fn add(&mut self, target: Target) {
        if self.targets.len() < MOST && !self.targets.contains(&target) {
            self.targets.push(target);
        }
    }

    /// The first that is not the run's own.
    pub fn first(&self) -> Option<String> {
        self.targets.iter().find_map(|target| match target {
            Target::Port(address) if self.own_ports.contains(&address.port()) => None,
            Target::Port(address) => Some(address.to_string()),
            Target::Other(name) => Some(name.clone()),
        })
    }
}

impl From<SocketAddr> for Target {
    fn from(address: SocketAddr) -> Self {
        Self::Port(address)
    }
}

impl From<String> for Target {
    fn from(name: String) -> Self {
        Self::Other(name)
    }
}
