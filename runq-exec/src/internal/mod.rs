//! What `cargo runq` and the crates that it adds to a build are made of. Not a public interface.

pub mod coop;
mod driver;
mod jobs;
mod local_queue;
#[cfg(all(feature = "net", unix))]
pub mod net;
mod runtime;
mod shared;

use std::task::{Context, Poll};

pub use driver::Driver;
pub use jobs::{set_pool_finder, spawn_job_on};
pub use local_queue::LocalQueue;
pub use runtime::{AroundSleep, RuntimeExecutor, Served};

pub use crate::blocking::threads::{Pool, PoolThreads};
use crate::choice;
pub use crate::executor::director::LockEvent;
use crate::executor::director::{self, Order};
use crate::executor::{Executor, Handle};
pub use crate::executor::{MainOutput, Spinner};
use crate::runq;
pub use crate::runq::{AfterPoll, Movable, Schedule, is_large, issue_id, poll_movable};
#[cfg(feature = "sim")]
pub use crate::sim::internal::*;
pub use crate::spawning::result_of;
use crate::task::{AbortHandle, JoinHandle, JoinSet};
use crate::time::{self, ManualClock, Sleep};

/// Whether the calling thread belongs to a schedule of `cargo runq test`.
pub fn is_searched() -> bool {
    director::of_process().is_some()
}

/// Whether the search treats every tokio runtime as a multi-thread one.
pub fn forces_multi_thread() -> bool {
    director::of_process().is_some_and(|it| it.forces_multi_thread())
}

/// Lets a search preempt the caller, which is about to abort a task or see whether it has ended.
#[inline]
pub fn before_task_operation() {
    if cfg!(feature = "sim")
        && let Some(director) = director::current()
    {
        director.before_task_operation();
    }
}

/// Lets a search run the task or job that the caller has just started, on another thread.
#[inline]
pub fn after_spawn() {
    if cfg!(feature = "sim")
        && let Some(director) = director::current()
    {
        director.after_spawn();
    }
}

/// The handle of the simulated host on which the caller runs, if there is one.
#[inline]
pub fn host() -> Option<Handle> {
    choice::is_simulated().then(|| Handle::try_current().filter(Handle::is_of_group))?
}

/// The time of the current executor, if there is one.
#[inline]
pub fn executor_now() -> Option<std::time::Instant> {
    time::with_current(|timers| timers.now().into_std())
}

/// The time up to which the current executor has fired tokio's timers, if there is one.
pub fn driver_time() -> Option<std::time::Instant> {
    time::with_current(|timers| timers.driver_time().into_std())
}

/// Polls a sleep as of [`driver_time`], and takes nothing from the budget.
#[inline]
pub fn poll_deadline(sleep: &mut Sleep, cx: &Context<'_>) -> Poll<()> {
    sleep.poll_by(time::Timers::driver_time, cx)
}

/// Wakes the task that waits on a sleep now, rather than at its executor's next look at the timers.
pub fn wake_sleeper(sleep: &mut Sleep) {
    crate::unwind::wake_all(sleep.unbind());
}

/// Tells a simulation's final replay that a timeout has expired.
#[inline]
pub fn note_timeout() {
    if let Some(observer) = runq::observer() {
        observer(runq::Observed::TimedOut);
    }
}

/// Tells a search's final replay what the semaphore at `address` does.
pub fn note_lock(address: usize, event: LockEvent) {
    if runq::observer().is_some()
        && let Some(director) = director::current()
    {
        director.note_lock(address, event);
    }
}

/// Takes the next task that has ended out of `set`.
pub fn take_ended<T>(set: &mut JoinSet<T>) -> Option<JoinHandle<T>> {
    set.take_ended()
}

/// Like [`take_ended`], but waits unless the set is empty.
pub fn poll_ended<T>(set: &mut JoinSet<T>, cx: &Context<'_>) -> Poll<Option<JoinHandle<T>>> {
    set.poll_ended(cx)
}

/// Makes a task that any thread may poll.
#[inline]
#[track_caller]
pub fn new_movable<S: Schedule, F: Future<Output: Send> + Send + 'static>(
    future: F,
    schedule: S,
) -> (Movable<S>, JoinHandle<F::Output>) {
    let (future, place) = (
        &mut runq::Unspawned::Here(future),
        std::panic::Location::caller(),
    );
    let (task, claim) = runq::new_movable(future, schedule, place);
    (task, JoinHandle::new(claim))
}

/// A handle that aborts `task`.
pub fn abort_handle_of<S: Schedule>(task: &Movable<S>) -> AbortHandle {
    AbortHandle::new(task.share())
}

/// Frees the cells that the thread keeps for later spawns, if they may be many.
pub fn trim_memory() {
    runq::trim_memory();
}

/// Runs `body`, and drops its panic, which the panic hook has printed.
pub fn ignore_panic(body: impl FnOnce()) {
    crate::unwind::discard(crate::unwind::catch(body));
}

/// The id of the spawned task that is being polled or dropped, or for which the thread acts.
pub fn task_id() -> Option<runq::Id> {
    runq::acting_task_id()
}

/// A number that no other task of the process has.
pub fn id_number(id: runq::Id) -> u64 {
    id.number()
}

/// Runs `future` on the calling thread, beside a runtime whose tasks run elsewhere.
#[track_caller]
pub fn block_on_beside<F: Future>(clock: Option<ManualClock>, future: F) -> F::Output {
    let builder = clock
        .into_iter()
        .fold(Executor::builder(), |it, clock| it.clock(clock));
    let executor = builder.build_under(director::of_process(), Order::TokioMultiThread);
    executor.block_on(future)
}

/// Runs `body` as if no executor were running on this thread.
pub fn outside_executors<T>(body: impl FnOnce() -> T) -> T {
    crate::executor::outside_executors(body)
}

/// Whether the caller runs in any simulation.
pub fn is_simulated() -> bool {
    choice::is_simulated()
}
