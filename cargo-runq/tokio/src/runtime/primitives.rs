//! What `workers` needs to cross threads and to tell the time. The loom models supply their own.

pub(super) use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};
pub(super) use std::sync::{Mutex, MutexGuard};
pub(super) use std::thread;
use std::time::Duration;
pub(super) use std::time::Instant;

pub(super) use crossbeam_deque as deque;
pub(super) use crossbeam_utils::CachePadded;
pub(super) use crossbeam_utils::atomic::AtomicCell;

/// A count that only guides the workers' timing.
pub(super) type PollCount = AtomicU64;

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    (mutex.lock()).unwrap_or_else(std::sync::PoisonError::into_inner)
}

pub(super) fn park(timeout: Option<Duration>) {
    timeout.map_or_else(thread::park, thread::park_timeout);
}

/// Spins until `is_done`, or for `limit`. False if that has passed.
pub(super) fn spin_until(limit: Duration, is_done: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !is_done() {
        if start.elapsed() > limit {
            return false;
        }
        std::hint::spin_loop();
    }
    true
}
