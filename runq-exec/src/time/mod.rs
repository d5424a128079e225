//! Sleeps, timeouts and intervals, on the executor's clock.

use std::time::Duration;

#[derive(Default)]
pub(crate) struct Timers;

impl Timers {
    /// Wakes the timers that are due. Reads no clock if none is set.
    pub(crate) fn fire_due(&self) {}

    /// How long the thread may really sleep; `None` for ever.
    pub(crate) fn max_sleep(&self) -> Option<Duration> {
        None
    }

    /// The executor is gone: wakes every timer, so that it binds to another.
    pub(crate) fn close(&self) {}
}
