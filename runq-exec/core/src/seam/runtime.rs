//! The parts from which a runtime is built whose tasks, timers and I/O move between threads.
//!
//! There are two ways to move work. A [`DetachedForest`] takes a whole executor from one thread to
//! the next. A [`Movable`] is one task, which stands in no runq and which any thread may poll.

use std::panic::Location;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

pub use crate::blocking::spawn::{set_pool_finder, spawn_job_on};
pub use crate::blocking::threads::{Pool, PoolThreads};
pub use crate::choice::is_simulated;
pub use crate::executor::{MainOutput, Parts, Spinner, outside_executors};
#[cfg(all(feature = "net", unix))]
pub use crate::fs::file::sync_after_write;
pub use crate::reactor::{
    LazyReactor, SharedReactor, in_background, is_current as is_current_reactor,
};
pub use crate::runq::budget::{BUDGET, UNLIMITED, require as require_budget, spent_budget};
pub use crate::runq::detached::{
    DetachedForest, between_steps, is_forest_in_use, on_forest_of, with_pin,
};
pub use crate::runq::{
    AfterPoll, Inbox, MainFuture, MainSlot, Movable, Schedule, ThreadSlot, acting_task_id,
    collect_mail, inbox, is_large, issue_id, observer, poll_movable, trim_memory,
};
pub use crate::spawning::result_of;
pub use crate::time::shared::SharedTimers;

/// Sockets, descriptors and signals.
#[cfg(all(feature = "net", unix))]
pub mod net {
    pub use crate::net::runtime::*;
    pub use crate::reactor::{
        Background, Descriptor, Observer, ReadyEvent, Registration, is_shared as is_reactor_shared,
        simulate_reactor, wake_background_waiters,
    };
    pub use crate::signal::listener::Listener as SignalListener;
    pub use crate::signal::watcher::Watcher as SignalWatcher;
    pub use crate::sys::{set_nonblocking, with_file};
}

use super::{QueueId, Timers, Unspawned, on_exit};
use crate::executor::{Executor, Handle};
use crate::runq::{self, Id, Runq};
use crate::task::{AbortHandle, JoinHandle, JoinSet};
use crate::time::{ManualClock, Sleep};

expose!(RootExt for Runq {
    /// Its own strips, ready or blocked.
    fn member_count(self: &Self) -> usize;
    /// Drops every task, and refuses more.
    fn close(self: &Self);
    /// Has `waker` woken when it next has work.
    fn watch(self: &Self, waker: &Waker);
    /// Withdraws that waker.
    fn unwatch(self: &Self);
});

expose!(MovingExecutorExt for Executor {
    /// Drops every task, and refuses more. Never unwinds.
    fn close(self: &Self);
    /// Call this when it has come from another thread.
    fn forget_thread(self: &Self);
});

expose!(RemoteExt for Handle {
    /// Stands for the forest of its executor.
    fn inbox(self: &Self) -> &'static Inbox;
    /// Whether it spawns in a group, and not at the root.
    fn is_of_group(self: &Self) -> bool;
    /// The tasks that other threads have sent, and the executor has yet to take in.
    fn tasks_in_transit(self: &Self) -> usize;
});

expose!(PauseExt for ManualClock {
    /// A paused clock that [`Timers::skip`] moves, by a multiple of `unit`.
    fn skipping(unit: Duration) -> ManualClock;
    /// Whether it moves as real time does.
    fn is_running(self: &Self) -> bool;
    /// Stops it, or has it go on at the speed of real time.
    fn set_paused(self: &Self, is_paused: bool);
});

impl Parts {
    /// Makes a fair executor.
    pub fn build(self) -> Executor {
        Executor::builder().build_from(self)
    }
}

/// Spawns on the executor of `handle`, whose root is `root`. Inside that executor, the task joins
/// the caller's own queue.
#[inline]
#[track_caller]
pub fn spawn_send<F>(handle: &Handle, root: QueueId, future: F) -> JoinHandle<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
{
    let future = &mut Unspawned::Here(future);
    if !runq::owns(handle.inbox()) {
        return handle.try_spawn(future).0;
    }
    let queue = runq::running_queue_below(root);
    JoinHandle::new(runq::spawn_send(queue, future, Location::caller()))
}

/// Has the timers that `body` sets go to `timers`. The earlier ones must not reach the caller, as
/// their executor may move to another thread.
#[inline]
pub fn using_timers<T>(timers: Timers, body: impl FnOnce() -> T) -> T {
    let outer = crate::time::set_current(Some(Rc::new(timers)));
    let _restore = on_exit(|| drop(crate::time::set_current(outer)));
    body()
}

/// The same for I/O, until the result is dropped.
#[must_use]
pub fn enter_reactor(reactor: LazyReactor) -> impl Sized {
    let outer = crate::reactor::set_current(Some(Rc::new(reactor)));
    on_exit(|| drop(crate::reactor::set_current(outer)))
}

/// Makes a task that any thread may poll.
#[inline]
#[track_caller]
pub fn new_movable<S: Schedule, F: Future<Output: Send> + Send + 'static>(
    future: F,
    schedule: S,
) -> (Movable<S>, JoinHandle<F::Output>) {
    let future = &mut Unspawned::Here(future);
    let (task, claim) = Movable::new(future, schedule, issue_id(), Location::caller());
    (task, JoinHandle::new(claim))
}

/// A handle that aborts `task`.
pub fn abort_handle_of<S: Schedule>(task: &Movable<S>) -> AbortHandle {
    AbortHandle::new(task.share())
}

/// A number that no other task has.
pub fn id_number(id: Id) -> u64 {
    id.number()
}

/// Polls a sleep as of [`Timers::fired_until`], and takes nothing from the budget.
#[inline]
pub fn poll_deadline(sleep: &mut Sleep, cx: &Context<'_>) -> Poll<()> {
    sleep.poll_by(Timers::fired_until, cx)
}

/// Wakes the task that waits on a sleep now, rather than at its executor's next look at the timers.
pub fn wake_sleeper(sleep: &mut Sleep) {
    crate::unwind::wake_all(sleep.unbind());
}

/// Takes the next task that has ended out of `set`.
pub fn take_ended<T>(set: &mut JoinSet<T>) -> Option<JoinHandle<T>> {
    set.take_ended()
}

/// Like [`take_ended`], but waits unless the set is empty.
pub fn poll_ended<T>(set: &mut JoinSet<T>, cx: &Context<'_>) -> Poll<Option<JoinHandle<T>>> {
    set.poll_ended(cx)
}
