//! The key-value service, in the simulation and as real processes.

#![cfg(unix)]

mod cluster;
mod history;
mod processes;
mod requests;
mod simulated;
