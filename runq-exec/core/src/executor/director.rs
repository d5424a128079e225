//! How a simulation takes over an executor's choices and its clock.

use std::cell::RefCell;
use std::pin::Pin;
use std::rc::{Rc, Weak};
use std::time::Duration;

use crate::runq::{Burst, Progress, Runq};
use crate::sync::per_thread;
use crate::time::{ManualClock, Timers};
use crate::unwind::Payload;

/// Schedules the executors that are made on its thread while it is installed.
pub trait Director {
    /// The clock of each executor that is given no other.
    fn clock(&self) -> ManualClock;

    /// Meets a new executor. Only a director of several threads needs one that is not running.
    fn add_executor(&self, _executor: Weak<dyn Directed>) {}

    /// Runs `burst` on `queue`, choosing each strip.
    fn burst(&self, executor: &dyn Directed, queue: &Runq, burst: Burst<'_, '_>) -> Progress;

    /// Looks for work from outside the queues, without waiting.
    fn look(&self, executor: &dyn Directed);

    /// With nothing ready, makes something so, or ends the run by unwinding.
    fn sleep(&self, executor: &dyn Directed);

    /// An executor is about to drop the tasks that remain under `root`.
    fn closing(&self, root: &Runq);

    /// `None` if it schedules every thread, so that blocking jobs can go to a pool as usual.
    fn job_runner(&self) -> Option<&dyn JobRunner>;

    /// A job has panicked, and its task was cancelled before it could pass that on.
    fn lose_job_panic(&self, payload: &Payload);
}

/// An executor, as its director sees it.
pub trait Directed {
    /// Its root queue.
    fn root(&self) -> &Runq;

    /// Its clock and timers.
    fn timers(&self) -> &Rc<Timers>;

    /// Takes in real I/O events, and wakes and spawns from other threads, waiting up to `timeout`.
    fn collect_outside_work(&self, timeout: Duration);
}

/// Runs blocking jobs in place of a pool, one at a time.
pub trait JobRunner {
    /// Runs a job to its end, on another thread.
    fn run(&self, job: Job) -> JobDelay;

    /// Drops a job that nobody waits for any more, or runs it as one that had already started.
    fn cancel(&self, job: Job);
}

/// The work of a `spawn_blocking`.
pub type Job = Box<dyn FnOnce() + Send>;

/// Ends when a job's result may be handed over.
pub type JobDelay = Pin<Box<dyn Future<Output = ()> + Send + Sync>>;

per_thread! {
    static DIRECTOR: RefCell<Option<Weak<dyn Director>>> = RefCell::new(None);
}

/// Replaces the thread's director, and returns the one before.
pub fn install(director: Option<Weak<dyn Director>>) -> Option<Weak<dyn Director>> {
    DIRECTOR.with(|installed| installed.replace(director))
}

/// The thread's director.
pub fn current() -> Option<Rc<dyn Director>> {
    DIRECTOR.with(|installed| installed.borrow().as_ref()?.upgrade())
}

/// Whether the thread has a director that schedules the other threads too.
pub(crate) fn has_threads() -> bool {
    current().is_some_and(|director| director.job_runner().is_none())
}
