//! What the tokio layer tells the harness. Neither can depend on the other: a test may have no
//! tokio, and only a search has a harness.

#![forbid(unsafe_code)]

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use runq_exec_core::seam::{QueueId, per_thread};

/// The schedule of `cargo runq test` that is under way.
pub trait Search {
    /// Whether every runtime is to be a multi-thread one.
    fn forces_multi_thread(&self) -> bool;

    /// The new executor that has this root runs a runtime's tasks.
    fn note_runtime(&self, root: QueueId, flavor: Flavor);

    /// Ends the sleep of the threads that run `root`, although it has no work.
    fn rouse(&self, root: QueueId);

    /// The caller is about to abort a task or see whether it has ended, as tokio does atomically.
    fn before_task_operation(&self);

    /// The caller has started a task or a job that another thread may run.
    fn after_spawn(&self);

    /// The running task yields, as it has no budget left.
    fn note_spent_budget(&self);

    /// Tells a report what the semaphore at this address does.
    fn note_lock(&self, address: usize, event: LockEvent);
}

/// The kind of a runtime, which says in what orders it may run its ready tasks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flavor {
    /// In the order that they became ready, as many good tests assert after one `yield_now`.
    CurrentThread,
    /// In any order, and on any worker.
    MultiThread,
}

/// What one of tokio's semaphores does. A `waiter` is the address of a place in its queue.
#[derive(Clone, Copy)]
pub enum LockEvent {
    /// A future has been polled, and must wait.
    Waits { waiter: usize, permits: usize },
    /// A future has been given all its permits, and will find that out when it is polled.
    Grants { waiter: usize },
    /// The caller has got its permits, whether or not it had to wait.
    Took { waiter: usize, permits: usize },
    /// A future that was waiting is dropped.
    GivesUp { waiter: usize },
    /// The caller is about to add permits.
    Releases { permits: usize },
    /// The semaphore is dropped.
    Ends,
}

per_thread! {
    static SEARCH: RefCell<Option<Weak<dyn Search>>> = RefCell::new(None);
}

/// Makes the calling thread part of a search, for the rest of its life.
pub fn install(search: Weak<dyn Search>) {
    SEARCH.with(|it| it.replace(Some(search)));
}

/// The search that the calling thread is part of.
#[inline]
pub fn search() -> Option<Rc<dyn Search>> {
    SEARCH.with(|it| it.borrow().as_ref()?.upgrade())
}
