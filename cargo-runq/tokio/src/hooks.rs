//! What `base` calls in place of its own runtime. `base.rs` declares each of these.

#![allow(unsafe_code)]

use std::task::Waker;

use runq_bridge::LockEvent;
use runq_exec_core::seam::{Choice, choose, random_below, runtime as seam};

// `base.rs` can name nothing of ours, so it repeats these.
const _: () = assert!(seam::BUDGET == 128 && seam::UNLIMITED == u8::MAX);

#[unsafe(no_mangle)]
fn __runq_spent_budget() -> *const std::cell::Cell<u8> {
    seam::spent_budget()
}

#[unsafe(no_mangle)]
fn __runq_defer(waker: &Waker) {
    crate::coop::defer(waker);
}

#[cfg(feature = "rt")]
#[unsafe(no_mangle)]
fn __runq_is_in_runtime() -> bool {
    crate::runtime::context::role().is_some()
}

/// The branch at which a `select!` starts, if a simulation decides that.
#[unsafe(no_mangle)]
fn __runq_select_start(branches: u32) -> Option<u32> {
    seam::is_simulated().then(|| {
        let chosen = choose(Choice::SelectOrder, branches as usize) as u32;
        (random_below(branches).unwrap_or(0) + chosen) % branches
    })
}

/// The list in which a `watch` receiver waits, if a simulation decides that.
#[unsafe(no_mangle)]
fn __runq_watch_list(lists: u32) -> Option<u32> {
    seam::is_simulated().then(|| choose(Choice::WatchOrder, lists as usize) as u32)
}

#[unsafe(no_mangle)]
fn __runq_lock_event(lock: usize, event: u8, waiter: usize, permits: usize) {
    let event = match event {
        0 => LockEvent::Waits { waiter, permits },
        1 => LockEvent::Grants { waiter },
        2 => LockEvent::Took { waiter, permits },
        3 => LockEvent::GivesUp { waiter },
        4 => LockEvent::Releases { permits },
        _ => LockEvent::Ends,
    };
    // Only the final replay has an observer.
    if let Some(search) = seam::observer().and_then(|_| runq_bridge::search()) {
        search.note_lock(lock, event);
    }
}

#[cfg(feature = "time")]
#[unsafe(no_mangle)]
fn __runq_sleep(
    duration: std::time::Duration,
) -> std::pin::Pin<Box<dyn Future<Output = ()> + Send + Sync>> {
    Box::pin(crate::time::sleep(duration))
}
