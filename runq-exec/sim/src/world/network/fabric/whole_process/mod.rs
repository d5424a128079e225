//! What the fabric keeps only for the simulation of a whole process.

mod parked;
mod unix;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::PathBuf;

pub(crate) use unix::UnixSocket;

use super::{Fabric, SocketId};

/// No more than this many unreached targets are remembered.
const MOST_UNREACHED: usize = 1024;

#[derive(Default)]
pub(super) struct State {
    /// Hosts share these, as they share files.
    unix_names: BTreeMap<unix::Name, SocketId>,
    /// The sockets that have been handed to std, each with the name of its placeholder descriptor.
    parked: Vec<(PathBuf, SocketId)>,
    /// Whether such a descriptor has been closed without being given back.
    has_lost_socket: bool,
    /// What the run has tried to reach in vain, where a real run might find a server. An address of
    /// a simulated host comes with its port.
    unreached: Vec<(String, Option<u16>)>,
    /// The ports that the run has bound at any time. No other server can be there.
    own_ports: BTreeSet<u16>,
}

impl Fabric {
    pub fn note_unreached(&mut self, target: &dyn Display, port: Option<u16>) {
        let (known, target) = (&mut self.process.unreached, (target.to_string(), port));
        if known.len() < MOST_UNREACHED && !known.contains(&target) {
            known.push(target);
        }
    }

    pub fn note_bound(&mut self, port: u16) {
        self.process.own_ports.insert(port);
    }

    /// The first unreached target that is not the run's own.
    pub fn first_unreached(&self) -> Option<String> {
        let is_foreign = |port| !self.process.own_ports.contains(&port);
        let mut targets = self.process.unreached.iter();
        Some(targets.find(|it| it.1.is_none_or(is_foreign))?.0.clone())
    }
}
