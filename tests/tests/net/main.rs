//! Sockets, over loopback and between processes of this test program.

#![cfg(target_os = "linux")]

mod addresses;
mod crowd;
mod datagrams;
mod ecosystem;
mod errors;
mod fairness;
mod halves;
mod readiness;
mod streams;
mod support;
mod waiters;
