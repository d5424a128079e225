//! The simulated network, through the public API.
#![cfg(target_os = "linux")]

mod buffers;
mod conformance;
mod crowds;
mod differential;
mod differential_udp;
mod faults;
mod hosts;
mod jitter;
mod limits;
mod support;
mod transfers;

#[global_allocator]
static ALLOCATOR: runq_exec_tests::CountingAllocator = runq_exec_tests::CountingAllocator;
