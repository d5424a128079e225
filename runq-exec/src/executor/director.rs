//! The seam through which a simulation supplies an executor's choices and its clock.

use std::cell::RefCell;
use std::pin::Pin;
use std::rc::{Rc, Weak};

use super::Run;
use crate::runq::{Burst, Progress, Runq};
use crate::sync::per_thread;
use crate::time::ManualClock;
use crate::unwind::Payload;

/// Schedules the executors that are made on its thread while it is installed.
pub(crate) trait Director {
    fn clock(&self) -> ManualClock;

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
