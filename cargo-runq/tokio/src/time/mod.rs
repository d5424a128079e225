//! Sleeps, timeouts and intervals.

mod instant;
mod interval;
#[cfg(feature = "test-util")]
mod pause;
mod sleep;
mod timeout;

pub use std::time::Duration;

pub use base::time::{MissedTickBehavior, error};
pub use instant::Instant;
pub use interval::{Interval, interval, interval_at};
#[cfg(feature = "test-util")]
pub use pause::{advance, pause, resume};
pub use sleep::{Sleep, sleep, sleep_until};
pub use timeout::{Timeout, timeout, timeout_at};
