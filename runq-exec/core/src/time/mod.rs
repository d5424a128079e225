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

#[cfg(feature = "sim")]
mod advance;
mod clock;
mod current;
pub mod error;
mod instant;
mod interval;
mod queue;
#[cfg(feature = "internals")]
mod shared;
mod sleep;
#[cfg(feature = "sim")]
mod stall;
mod timeout;
mod timers;

pub use std::time::Duration;

#[cfg(feature = "sim")]
pub use advance::{Advance, advance, settle};
pub use clock::ManualClock;
#[doc(inline)]
pub use error::Elapsed;
pub use instant::Instant;
pub use interval::{Interval, MissedTickBehavior, interval, interval_at};
pub use sleep::{Sleep, sleep, sleep_until};
pub use timeout::{Timeout, WaitTimeout, timeout, timeout_at};

#[cfg(feature = "internals")]
pub(crate) use shared::SharedTimers;
#[cfg(feature = "sim")]
pub(crate) use stall::{SimulatedTime, Stall};
pub(crate) use {
    clock::Hold,
    current::{set_current, with_current},
    timers::Timers,
};
