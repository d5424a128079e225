//! What `base` calls in place of its own runtime. `base.rs` declares each of these.

#![allow(unsafe_code)]

use std::task::Waker;

use runq_exec::__internal::{LockEvent, coop, note_lock};

#[unsafe(no_mangle)]
fn __runq_spent_budget() -> *const std::cell::Cell<u8> {
    coop::spent_budget()
}

#[unsafe(no_mangle)]
fn __runq_defer(waker: &Waker) {
    coop::defer(waker);
}

#[cfg(feature = "rt")]
#[unsafe(no_mangle)]
fn __runq_is_in_runtime() -> bool {
    crate::runtime::context::role().is_some()
}

#[unsafe(no_mangle)]
fn __runq_select_start(branches: u32) -> Option<u32> {
    coop::select_start(branches)
}

#[unsafe(no_mangle)]
fn __runq_watch_list(lists: u32) -> Option<u32> {
    coop::watch_list(lists)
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
    note_lock(lock, event);
}

#[cfg(feature = "time")]
#[unsafe(no_mangle)]
fn __runq_sleep(
    duration: std::time::Duration,
) -> std::pin::Pin<Box<dyn Future<Output = ()> + Send + Sync>> {
    Box::pin(crate::time::sleep(duration))
}
