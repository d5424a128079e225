//! The part of a search that runs inside a test binary.
//!
//! `cargo runq test` links this crate into each libtest binary, unless it is given `--real`. No
//! other build has it. It defines some of libc's functions, which then take the place of libc's own
//! for std and every crate. Outside a search, each passes its call on. In a search, `server` forks
//! once for each schedule, and the calls go to `process`, which simulates them. A system call that
//! is made in some other way is trapped, and goes there too.
//!
//! Its `unsafe` rests on these rules.
//!
//! 1. **One thread runs.** A thread touches the `Process`, or anything of the executor's, only while
//!    it holds its baton. It gives one baton and then waits for its own, with nothing in between.
//!    That orders each holder before the next.
//! 2. **Every thread has a baton.** A schedule starts as a fork with one thread, and `pthread_create`
//!    has each new one wait before it runs any of the program. It holds the baton until its
//!    thread-locals have been dropped.
//! 3. **A replaced function keeps its contract.** It takes libc's arguments, reads and writes only
//!    what libc's would, and reports errors in the same way. It changes `errno` only when it fails.
//! 4. **Nothing unwinds.** All entries are `extern "C"`, so a panic in one aborts.
//! 5. **A frame is followed only out of Rust code**, all of which is built with frame pointers.
//!
//! Each project's first search compiles this crate. A `BTreeMap` of a new type, or a stable sort, adds
//! several times the code of a hash map or an unstable sort, so they are only used for their order.

#![cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
#![deny(unsafe_op_in_unsafe_fn, clippy::undocumented_unsafe_blocks)]

#[cfg_attr(not(runq_weak), path = "no_accesses.rs")]
mod accesses;
#[cfg(runq_preempt)]
mod atomics;
mod baton;
mod callers;
mod calls;
mod current;
mod debugger;
mod descriptors;
mod disks;
mod file_stamps;
mod file_times;
mod heap;
#[cfg(runq_weak)]
mod memory;
mod process;
mod processor;
mod protocol;
mod real;
mod server;
mod shared_file;
mod threads;
