//! Chooses the reactor in which a socket, a pipe or a child process waits.

use std::task::Waker;

use runq_exec_core::seam::is_strip_waker;
use runq_exec_core::seam::runtime::net::{Background, is_reactor_shared};

use crate::runtime::IoHandle;

/// Has the waits of `work` go to `runtime` if that has workers to serve them, or else follow `rule`.
#[inline]
pub(crate) fn with_reactor<R>(
    runtime: Option<&IoHandle>,
    rule: impl FnOnce() -> Background,
    work: impl FnOnce() -> R,
) -> R {
    match runtime.and_then(IoHandle::driver) {
        Some(driver) => driver.with_io(|| Background::IfNeeded.during(work)),
        None => rule().during(work),
    }
}

/// The rule for a caller that may go on to block its thread: one that is inside another crate's
/// `block_on`, which has a waker of its own, or whose reactor other threads look after.
pub(crate) fn background_unless_driven(waker: &Waker) -> Background {
    match is_strip_waker(waker) && !is_reactor_shared(|_| true) {
        true => Background::IfNeeded,
        false => Background::Always,
    }
}
