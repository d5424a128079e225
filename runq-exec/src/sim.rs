//! The deterministic scheduler: finds, shrinks, explains and replays concurrency bugs.
//!
//! A simulation is the production executor, with its choices and its clock supplied by the test.
//! The code under test is the code that you ship.
//!
//! ```
//! use std::{cell::Cell, rc::Rc};
//! use runq_exec::sim::{FailureKind, Sim};
//! use runq_exec::{spawn, yield_now};
//!
//! let test = || async {
//!     let greeting = Rc::new(Cell::new(None));
//!     let writer = greeting.clone();
//!     spawn(async move { writer.set(Some("hello")) });
//!     // Works in production's order, but nothing promises that one yield is enough.
//!     yield_now().await;
//!     assert_eq!(greeting.get(), Some("hello"));
//! };
//! let failure = Sim::new().schedules(100).check(test).unwrap_err();
//! assert_eq!((failure.kind(), failure.deviations()), (FailureKind::Panic, 1));
//! assert!(Sim::new().replay(failure.token()).check(test).is_err());
//! ```
//!
//! Tasks interleave only where a poll returns. Races between threads are for
//! `cargo runq test`.
//!
//! # Limits
//!
//! Other crates' choices are not searched, and may keep a failure from replaying: their `select!`s,
//! `tokio::sync::watch` and `HashMap` order are random, and async-lock reads the real clock. A run
//! records every poll, so its memory grows with its length.
//!
//! # The network's buffers
//!
//! The search assumes Linux's defaults on Ethernet, which loopback often exceeds. A TCP write is
//! whole if it fits in 16 KiB, or the `set_send_buffer_size`, beside the unacknowledged bytes. Past
//! that it may be short, or wait. Bytes count as acknowledged once the peer has answered, or after
//! 200 ms. By default a stream holds 256 KiB unread. A UDP socket holds as much as Linux's would,
//! and drops the rest.
//!
//! A connection is reset if its host crashes, if it is closed with bytes unread or a zero linger, or
//! if bytes reach it after it is closed. The peer may then miss any that Linux might not have sent:
//!
//! - those past the first 10 unacknowledged segments, of 1,448 bytes each;
//! - without `nodelay` or a shutdown, those of a write that follows an unacknowledged one;
//! - those past the 64,000 unread bytes that the peer has room for, or its smaller
//!   `set_recv_buffer_size`.
//!
//! To lose none, shut down and read to the end before you drop the stream.

pub use runq_exec_sim::{
    Boot, Cancellable, Durability, Ending, Failure, FailureKind, Sim, Step, Stepper, Summary,
    cancellable, choose, is_active, is_final_replay, note, power_cuts, power_cuts_with, random,
    random_range,
};
#[cfg(all(feature = "net", unix))]
pub use runq_exec_sim::{Faults, Host, host, partition, repair, set_faults};
