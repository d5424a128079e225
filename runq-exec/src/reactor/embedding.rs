//! What another event loop needs in order to sleep on the reactor's behalf.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use super::Reactor;

impl Reactor {
    /// The poller's descriptor. It is readable from an event or a rousing until the next `wait`.
    pub(crate) fn as_fd(&self) -> BorrowedFd<'_> {
        self.embedded.set(true);
        self.registry.os().as_fd()
    }

    /// On Linux, makes the descriptor readable after `timeout`, in place of any earlier request.
    pub(crate) fn arm(&self, timeout: Option<Duration>) {
        self.alarm.ring_after(timeout);
    }
}
