//! What Linux answers at libc. The same cases run on the kernel and in the simulation.
//!
//! A case must hold under any legal schedule: reads and TCP writes may be short, bytes may arrive
//! late, and threads run in any order. On the kernel the cases share one process, so none may
//! assume a descriptor number or a port.
#![cfg(target_os = "linux")]

#[macro_use]
mod support;

mod addresses;
mod ancillary;
mod datagrams;
mod descriptors;
mod edges;
mod epoll;
mod eventfd;
mod file_locks;
mod messages;
mod options;
mod pipes;
mod polling;
mod pthreads;
mod rights;
mod signals;
mod streams;
mod tcp;
mod timerfd;
mod udp;
mod unix;
