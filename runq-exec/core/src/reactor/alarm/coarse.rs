//! Without a timer descriptor, the poller's own timeout ends a wait.

use std::io;
use std::time::Duration;

pub(super) struct Alarm;

impl Alarm {
    pub(super) fn new(_: &mio::Registry, _: mio::Token) -> io::Result<Self> {
        Ok(Self)
    }

    /// Gives the timeout that the poller must keep itself.
    pub(super) fn ring_within(&self, timeout: Duration) -> Option<Duration> {
        Some(timeout)
    }

    pub(super) fn ring_after(&self, _: Option<Duration>) {}

    pub(super) fn note_rung(&self) {}
}
