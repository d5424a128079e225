//! Letting a poll block, while another thread goes on as its worker.
//!
//! 1. The blocking thread releases its worker, and asks the pool for a thread to run that.
//! 2. The new thread claims the worker as it starts, and the old one as its blocking call ends. One
//!    flag decides which of them is first.
//! 3. If the old thread is first, it is the worker again and the new one does nothing. Otherwise it
//!    finishes its poll as a thread outside the runtime would, and goes back to the pool.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use runq_exec_core::seam::on_exit;
use runq_exec_core::seam::runtime::{is_large, outside_executors};

use super::context;
use super::executor::IS_REPLACED;
use super::state::{RuntimeState, Scheduler};
use super::worker_threads::{self, WORKER_OF};

#[track_caller]
pub fn block_in_place<F, R>(f: F) -> R
where
    F: FnOnce() -> R,
{
    if const { is_large::<F>() || is_large::<R>() } {
        let f: Box<dyn FnOnce() -> R> = Box::new(f);
        *leave_runtime(|| Box::new(f()))
    } else {
        leave_runtime(f)
    }
}

#[track_caller]
fn leave_runtime<R>(body: impl FnOnce() -> R) -> R {
    let Some(role) = context::role() else {
        return outside_executors(body);
    };
    assert!(
        role.may_block_in_place,
        "cannot call `block_in_place` from a `current_thread` runtime or from within a `LocalSet`; \
         can call blocking only when running on the multi-threaded runtime"
    );
    context::with_role(None, || {
        let worker = WORKER_OF.with_borrow(Clone::clone).zip(role.worker);
        // An earlier call in the same poll may have lost the worker already.
        let released = worker.filter(|(runtime, _)| match &runtime.scheduler {
            Scheduler::Executor(_) => !IS_REPLACED.get(),
            Scheduler::Workers(workers) => workers.release_worker(),
        });
        outside_executors(|| {
            let _claim = (released.as_ref()).map(|(runtime, index)| offer_worker(runtime, *index));
            body()
        })
    })
}

/// Asks for a new thread to run a worker. Dropping the result tries to claim that for this thread.
fn offer_worker(runtime: &Arc<RuntimeState>, index: usize) -> impl Drop {
    let is_claimed = Arc::new(AtomicBool::new(false));
    let for_new_thread = is_claimed.clone();
    let claim = move || match (&runtime.scheduler, is_claimed.swap(true, SeqCst)) {
        (Scheduler::Workers(workers), false) => workers.claim_worker(index),
        (Scheduler::Executor(_), true) => IS_REPLACED.set(true),
        _ => {}
    };
    let claim = on_exit(claim);
    // If the OS refuses a thread, the other workers steal this one's tasks.
    let _ = worker_threads::start(runtime, index, for_new_thread);
    claim
}
