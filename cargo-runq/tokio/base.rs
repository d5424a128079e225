//! Added to the project's own tokio, which calls it where it would reach into its runtime.
//!
//! This crate cannot depend on the layer, so the two meet at link time. The layer's `hooks.rs`
//! defines each function that is declared here, with the same signature.

#![allow(dead_code, missing_docs, unexpected_cfgs, unreachable_pub)]

use std::cell::Cell;
use std::future::{poll_fn, Future};
use std::pin::Pin;
use std::task::{Poll, Waker};
use std::time::Duration;

use crate::task::coop::Budget;

extern "Rust" {
    fn __runq_spent_budget() -> *const Cell<u8>;
    fn __runq_defer(waker: &Waker);
    fn __runq_is_in_runtime() -> bool;
    fn __runq_select_start(branches: u32) -> Option<u32>;
    fn __runq_watch_list(lists: u32) -> Option<u32>;
    fn __runq_lock_event(lock: usize, event: u8, waiter: usize, permits: usize);
    fn __runq_sleep(duration: Duration) -> Pin<Box<dyn Future<Output = ()> + Send + Sync>>;
}

// The executor's own, which `hooks.rs` checks. Any count between them means that none is left.
const BUDGET: u8 = 128;
const UNLIMITED: u8 = u8::MAX;

#[inline(always)]
pub(crate) fn budget<R>(change: impl FnOnce(&Cell<Budget>) -> R) -> Result<R, ()> {
    // SAFETY: each of the layer's functions is safe, and has the signature that is declared above.
    // This one gives null, or a thread-local of this thread that has no destructor.
    let spent = unsafe { __runq_spent_budget().as_ref() };
    let limited = spent.map(Cell::get).filter(|spent| *spent != UNLIMITED);
    let before = limited.map(|spent| BUDGET.saturating_sub(spent));
    let cell = Cell::new(Budget(before));
    let result = change(&cell);
    let left = cell.get().0;
    if let Some(spent) = spent.filter(|_| left != before) {
        spent.set(left.map_or(UNLIMITED, |left| BUDGET.saturating_sub(left)));
    }
    Ok(result)
}

pub(crate) fn defer(waker: &Waker) {
    // SAFETY: as in `budget`.
    unsafe { __runq_defer(waker) }
}

#[cfg(feature = "rt")]
pub(crate) fn try_enter_blocking_region() -> Option<crate::runtime::park::CachedParkThread> {
    // SAFETY: as in `budget`.
    (!unsafe { __runq_is_in_runtime() }).then(crate::runtime::park::CachedParkThread::new)
}

#[cfg(feature = "macros")]
pub(crate) fn select_start(branches: u32) -> u32 {
    // SAFETY: as in `budget`.
    let chosen = unsafe { __runq_select_start(branches) };
    chosen.unwrap_or_else(|| crate::runtime::context::thread_rng_n(branches))
}

#[cfg(any(feature = "macros", all(feature = "sync", feature = "rt")))]
pub(crate) fn watch_list(lists: u32) -> u32 {
    // SAFETY: as in `budget`.
    let chosen = unsafe { __runq_watch_list(lists) };
    chosen.unwrap_or_else(|| crate::runtime::context::thread_rng_n(lists))
}

// What a semaphore does. The layer's `hooks.rs` has the same numbers.
pub(crate) const WAITS: u8 = 0;
pub(crate) const GRANTS: u8 = 1;
pub(crate) const TOOK: u8 = 2;
pub(crate) const GIVES_UP: u8 = 3;
pub(crate) const RELEASES: u8 = 4;
const ENDS: u8 = 5;

/// It is empty except in the build of a search.
#[inline(always)]
pub(crate) fn lock_event<T>(lock: &T, event: u8, waiter: usize, permits: usize) {
    if cfg!(runq_preempt) {
        // SAFETY: as in `budget`.
        unsafe { __runq_lock_event(lock as *const T as usize, event, waiter, permits) }
    }
}

/// Another lock may come to have the same address.
#[cfg(all(runq_preempt, feature = "sync"))]
impl Drop for crate::sync::batch_semaphore::Semaphore {
    fn drop(&mut self) {
        lock_event(self, ENDS, 0, 0);
    }
}

#[cfg(feature = "time")]
pub(crate) async fn timeout<F: Future>(limit: Duration, future: F) -> Result<F::Output, ()> {
    // SAFETY: as in `budget`.
    let (mut future, mut sleep) = (std::pin::pin!(future), unsafe { __runq_sleep(limit) });
    poll_fn(|cx| match future.as_mut().poll(cx) {
        Poll::Ready(output) => Poll::Ready(Ok(output)),
        Poll::Pending => sleep.as_mut().poll(cx).map(Err),
    })
    .await
}

#[cfg(feature = "time")]
#[no_mangle]
fn __runq_elapsed() -> crate::time::error::Elapsed {
    crate::time::error::Elapsed::new()
}
