//! The functions of libc that a search replaces, but for those of threads. See rule 3.
//!
//! Most do no more than a system call does. Those are simulated by the call's number, in `kernel`,
//! which also gets the calls that `trap` catches on their way past libc.

mod arguments;
mod descriptors;
mod disks;
mod environment;
mod faults;
mod file_locks;
mod files;
mod kernel;
mod masks;
mod messages;
mod outside;
mod paths;
mod polling;
mod processors;
mod random;
mod signal_stacks;
mod sockets;
mod table;
mod time;
mod timers;
mod transfers;
mod trap;
mod waits;

pub use processors::stay_on_this_processor;
pub use time::START_TIME;
pub use trap::trap_other_ways;
