//! Sleeps, timeouts and intervals, on the executor's clock.
//!
//! A deadline is not rounded to milliseconds, and timers fire in the order of their deadlines.
//! Setting a timer allocates nothing once the executor's queue of them has grown.

mod clock;
pub(crate) mod current;
pub mod error;
mod instant;
mod interval;
mod queue;
#[cfg(feature = "runtime")]
#[allow(missing_docs, missing_debug_implementations)]
pub(crate) mod shared;
mod sleep;
mod timeout;
#[allow(missing_docs, missing_debug_implementations)]
pub(crate) mod timers;

pub use std::time::Duration;

pub use clock::ManualClock;
#[doc(inline)]
pub use error::Elapsed;
pub use instant::Instant;
pub use interval::{Interval, MissedTickBehavior, interval, interval_at};
pub use sleep::{Sleep, sleep, sleep_until};
pub use timeout::{Timeout, WaitTimeout, timeout, timeout_at};

pub(crate) use clock::Hold;
pub(crate) use current::set_current;
pub(crate) use timers::Timers;
