//! Work that blocks, run on other threads while a task waits for it.

pub(crate) mod job;
#[cfg(feature = "runtime")]
pub(crate) mod spawn;
pub(crate) mod threads;

use crate::executor::{current_queue, no_executor, spawn};
use crate::runq::is_large;
use crate::task::JoinHandle;

/// Runs `work` on another thread, where it may block without stopping the executor.
///
/// The process has one pool of at most 512 threads. A thread starts when a job finds none free, and
/// exits after ten idle seconds. Further jobs wait, and start in order.
///
/// The handle belongs to a task on the current executor, which waits for the job. So
/// [`Executor::run`](crate::Executor::run) waits for it too, and the handle gives its result only
/// while that executor runs. Dropping the handle detaches the job, which still runs.
///
/// If the task is aborted or its executor is dropped, a job that has not started by the time the
/// task is dropped never does. One that has started runs to its end, and its result is dropped.
/// Nothing waits for it, and the handle reports that it was cancelled.
///
/// In a simulation, the job runs when its task is first polled, and no task runs meanwhile. A search
/// may hand over its result later, or let it run although it was cancelled.
///
/// The handle reports a panic if `work` panics, or if the pool has no thread and the OS refuses to
/// start one.
///
/// ```
/// runq_exec::block_on(async {
///     let sum = runq_exec::spawn_blocking(|| (1..=100).sum::<u32>());
///     assert_eq!(sum.await.unwrap(), 5050);
/// });
/// ```
///
/// # Panics
/// If no executor is running or entered on this thread.
#[track_caller]
pub fn spawn_blocking<F, T>(work: F) -> JoinHandle<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    if current_queue().is_none() {
        return spawn_without_executor(Box::new(work), "spawn_blocking");
    }
    if const { is_large::<F>() || is_large::<T>() } {
        spawn(job::submit_boxed(Box::new(work)))
    } else {
        spawn(job::submit(work))
    }
}

/// A thread that has no executor to wait on may still have been given a pool.
#[cold]
#[track_caller]
pub(crate) fn spawn_without_executor<T: Send + 'static>(
    work: Box<dyn FnOnce() -> T + Send>,
    function: &str,
) -> JoinHandle<T> {
    #[cfg(feature = "runtime")]
    if let Some(pool) = threads::Pool::entered() {
        return (pool.spawn(work)).expect("`spawn_blocking` could not start a thread");
    }
    drop(work);
    no_executor(function)
}
