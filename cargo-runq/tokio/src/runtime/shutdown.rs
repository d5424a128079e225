//! Shutting a runtime down.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::task::Waker;
use std::time::Duration;
use std::{io, mem, thread};

use super::primitives::lock;
use super::state::{RuntimeState, Scheduler};
use super::{SHUTTING_DOWN, context};

/// Has every task dropped, and waits up to `limit` for the threads.
pub(super) fn shut_down(runtime: &Arc<RuntimeState>, limit: Duration) {
    if runtime.is_closed.load(Relaxed) {
        return;
    }
    match &runtime.scheduler {
        Scheduler::Workers(workers) => workers.close(),
        Scheduler::Executor(executor) if runtime.has_worker_threads => executor.stop_workers(),
        Scheduler::Executor(executor) => {
            let _entered = context::enter(runtime);
            executor.close();
            note_worker_stopped(runtime, 0);
        }
    }
    // The pool closes after the tasks, as their destructors may use files.
    runtime.is_closed.store(true, SeqCst);
    runtime.pool.close();
    if limit.is_zero() || thread::panicking() && context::role().is_some() {
        return;
    }
    assert!(
        context::role().is_none(),
        "Cannot drop a runtime in a context where blocking is not allowed. \
         This happens when a runtime is dropped from within an asynchronous context."
    );
    runtime.pool.join(limit);
}

/// The last worker to stop wakes whatever still waits on the runtime's timers and sockets.
pub(super) fn note_worker_stopped(runtime: &RuntimeState, worker: usize) {
    let mut running = lock(&runtime.running_workers);
    if running.remove(&worker) && running.is_empty() {
        drop(running);
        runtime.has_stopped.store(true, SeqCst);
        runtime.driver().inspect(|driver| driver.close());
        let wakers = mem::take(&mut *lock(&runtime.block_on_wakers));
        wakers.into_iter().for_each(Waker::wake);
        #[cfg(any(feature = "net", feature = "process"))]
        runq_exec_core::seam::runtime::net::wake_background_waiters();
    }
}

pub fn is_rt_shutdown_err(err: &io::Error) -> bool {
    let inner = err.get_ref().filter(|_| err.kind() == io::ErrorKind::Other);
    inner.is_some_and(|it| it.to_string() == SHUTTING_DOWN)
}
