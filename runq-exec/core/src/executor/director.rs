//! The seam through which a simulation supplies an executor's choices and its clock.

use std::cell::RefCell;
use std::panic::Location;
use std::pin::Pin;
use std::rc::{Rc, Weak};
use std::time::Duration;

use super::Run;
use super::core::Core;
use crate::runq::{Burst, Progress, QueueId, Runq};
use crate::sync::per_thread;
use crate::time::{ManualClock, Timers};
use crate::unwind::Payload;

/// Schedules the executors that are made on its thread while it is installed.
pub(crate) trait Director {
    fn clock(&self) -> ManualClock;

    /// Whether every thread of the process is simulated, so that blocking jobs need no special care.
    fn has_threads(&self) -> bool {
        false
    }

    fn forces_multi_thread(&self) -> bool {
        false
    }

    /// Says what the next thread that the caller starts is for.
    fn name_next_thread(&self, _role: ThreadRole) {}

    fn add_executor(&self, _executor: Directed) {}

    /// Ends the sleep of the threads that run `root`, although it has no work.
    fn rouse(&self, _root: QueueId) {}

    /// The caller is about to abort a task or see whether it has ended, as tokio does atomically.
    fn before_task_operation(&self) {}

    /// The caller has started a task or a job that another thread may run.
    fn after_spawn(&self) {}

    /// The running task yields, as it has no budget left.
    fn note_spent_budget(&self) {}

    /// Tells a report what the semaphore of tokio's at this address does.
    fn note_lock(&self, _address: usize, _event: LockEvent) {}

    /// The test asks not to be simulated, for this reason.
    fn leave(&self, _why: &str) {}

    /// Runs `burst` on `queue`, choosing each strip.
    fn burst(&self, run: &Run<'_>, queue: &Runq, burst: Burst<'_, '_>) -> Progress;

    /// Looks for work from outside the queues, without waiting.
    fn look(&self, run: &Run<'_>);

    /// With nothing ready, makes something so, or ends the run by unwinding.
    fn sleep(&self, run: &Run<'_>);

    /// An executor is about to drop the tasks that remain under `root`.
    fn closing(&self, root: &Runq);

    /// Runs a blocking job to its end, on another thread.
    fn run_job(&self, job: Job) -> JobDelay;

    /// Drops a job that nobody waits for any more, or runs it as one that had already started.
    fn cancel_job(&self, job: Job);

    /// A job has panicked, and its task was cancelled before it could pass that on.
    fn lose_job_panic(&self, payload: &Payload);
}

#[derive(Clone, Copy)]
pub(crate) enum ThreadRole {
    /// It polls a runtime's tasks.
    Worker,
    /// It runs a blocking job.
    Job {
        /// The user's line that asked for it, if that is known.
        place: Option<&'static Location<'static>>,
        /// As `Job::code` gives it.
        code: &'static str,
    },
}

/// What one of tokio's semaphores does. A `waiter` is the address of a place in its queue.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the fields are the same throughout")]
#[cfg_attr(not(feature = "internals"), allow(unnameable_types))]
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

/// The orders in which an executor may be thought to run its ready tasks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    /// Any that its queues allow.
    Any,
    /// That of tokio's current-thread runtime.
    TokioCurrentThread,
    /// Any, as on tokio's multi-thread runtime.
    TokioMultiThread,
}

/// An executor as its director sees it, even while no thread runs it.
#[derive(Clone)]
pub(crate) struct Directed {
    core: Weak<Core>,
    pub root: QueueId,
    pub order: Order,
}

impl Directed {
    pub(super) fn new(core: &Rc<Core>, order: Order) -> Self {
        let (root, core) = (core.root.id(), Rc::downgrade(core));
        Self { core, root, order }
    }

    /// `None` once the executor has been dropped.
    pub fn timers(&self) -> Option<Rc<Timers>> {
        Some(self.core.upgrade()?.timers.clone())
    }

    /// Takes in remote work, and the events of real descriptors. True if it has any descriptor.
    pub fn collect_outside_work(&self) -> bool {
        self.core.upgrade().is_some_and(|core| {
            core.adopt_remote_work();
            core.reactor.get().is_some_and(|reactor| {
                reactor.wait(Some(Duration::ZERO));
                reactor.dispatch();
                true
            })
        })
    }
}

pub(crate) type Job = Box<dyn FnOnce() + Send>;

/// Ends when a job's result may be handed over.
pub(crate) type JobDelay = Pin<Box<dyn Future<Output = ()> + Send + Sync>>;

per_thread! {
    static DIRECTOR: RefCell<Option<Weak<dyn Director>>> = RefCell::new(None);
}

/// Replaces the thread's director, and returns the one before.
pub(crate) fn install(director: Option<Weak<dyn Director>>) -> Option<Weak<dyn Director>> {
    DIRECTOR.with(|installed| installed.replace(director))
}

pub(crate) fn current() -> Option<Rc<dyn Director>> {
    DIRECTOR.with(|installed| installed.borrow().as_ref()?.upgrade())
}

/// The director, if it has every thread of the process.
pub(crate) fn of_process() -> Option<Rc<dyn Director>> {
    current().filter(|director| director.has_threads())
}
