//! What the crate that stands in for tokio needs of sockets, descriptors and signals.

pub use crate::net::internal::*;
pub use crate::reactor::{Background, wake_background_waiters};
pub use crate::signal::listener::Listener as SignalListener;
pub use crate::signal::watcher::Watcher as SignalWatcher;

/// The rule for a caller that may go on to block its thread: one that is inside another crate's
/// `block_on`, which has a waker of its own, or on a multi-thread runtime that is not the object's.
pub fn background_unless_driven(waker: &std::task::Waker) -> Background {
    match crate::runq::is_strip_waker(waker) && !crate::reactor::is_shared() {
        true => Background::IfNeeded,
        false => Background::Always,
    }
}
