//! The simulated network: hosts, their sockets, and the links between them.
//!
//! Sockets are `Send`, so what they share, the `Fabric`, is behind a lock.

pub(super) mod choices;
pub(super) mod endpoint;
pub(super) mod fabric;
pub(super) mod faults;
pub(super) mod hosts;
mod lazy;

pub use hosts::HostId;
pub use lazy::Network;
