//! Chooses the reactor in which a socket, a pipe or a child process waits.

use std::task::Waker;

use runq_exec_core::seam::is_strip_waker;
use runq_exec_core::seam::runtime::net::{Background, is_reactor_shared};

use crate::runtime::IoHandle;

/// Until the result is dropped, waits go to `runtime` if that has workers to serve them, or else
/// follow `rule`. A closure for the call would have this compiled again for each kind of call.
#[inline]
#[must_use]
pub(crate) fn choose_reactor(
    runtime: Option<&IoHandle>,
    rule: impl FnOnce() -> Background,
) -> impl Sized {
    let (rule, reactor) = match runtime.and_then(IoHandle::driver) {
        Some(driver) => (Background::IfNeeded, driver.enter_io()),
        None => (rule(), None),
    };
    // A tuple is dropped from its start, so the last to be entered is the first to be left.
    (rule.enter(), reactor)
}

/// The rule for a caller that may go on to block its thread: one that is inside another crate's
/// `block_on`, which has a waker of its own, or whose reactor other threads look after.
pub(crate) fn background_unless_driven(waker: &Waker) -> Background {
    match is_strip_waker(waker) && !is_reactor_shared(|_| true) {
        true => Background::IfNeeded,
        false => Background::Always,
    }
}
