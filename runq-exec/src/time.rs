//! Sleeps, timeouts and intervals, on the executor's clock.
//!
//! ```
//! use std::time::Duration;
//! use runq_exec::time::{sleep, timeout};
//!
//! runq_exec::block_on(async {
//!     let slow = sleep(Duration::from_secs(60));
//!     assert!(timeout(Duration::from_micros(200), slow).await.is_err());
//! });
//! ```
//!
//! A timer's deadline is fixed when it is made. It binds to an executor when it is polled, so it
//! can be made outside one, moved to another, and dropped on any thread.

pub use runq_exec_core::time::*;
#[cfg(feature = "sim")]
pub use runq_exec_sim::{Advance, advance, settle};
