//! The simulated network: sockets, and the links between their hosts.
//!
//! Sockets are `Send`, so what they share, the `Fabric`, is behind a lock.

mod endpoint;
mod fabric;
mod lazy;

pub(super) use fabric::{Fabric, Pair};
pub(super) use lazy::{InstalledNetwork, Network, Outside};
