//! The simulated network: hosts, their sockets, and the links between them.
//!
//! Sockets are `Send`, so what they share, the `Fabric`, is behind a lock.
//!
//! # Known gaps
//!
//! Room in a stream comes back with no latency, and sending a datagram never waits. `ttl` changes
//! nothing, and `keepalive` only ends a connection that a fault has silenced.

pub(super) mod choices;
pub(super) mod endpoint;
pub(super) mod fabric;
pub(super) mod faults;
pub(super) mod hosts;
mod lazy;

pub use hosts::HostId;
pub use lazy::Network;
