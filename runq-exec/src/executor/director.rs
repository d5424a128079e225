//! The seam through which a simulation supplies an executor's choices and its clock.

use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::time::Duration;

use super::{Core, Run};
use crate::runq::{Burst, Progress, Runq};
use crate::sync::per_thread;
use crate::time::{ManualClock, Timers};

/// Directs the executors that are made on its thread while it is installed.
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
    fn run_job(&self, job: Box<dyn FnOnce() + Send>);
}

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

impl Core {
    /// An executor that outlives its simulation runs as in production, on a clock that has stopped.
    #[inline]
    pub(super) fn director(&self) -> Option<Rc<dyn Director>> {
        self.director.as_ref()?.upgrade()
    }
}

/// The parts of an executor that its director works.
impl Run<'_> {
    pub(crate) fn root(&self) -> &Runq {
        &self.core.root
    }

    pub(crate) fn timers(&self) -> &Timers {
        &self.core.driver.timers
    }

    /// Takes in real I/O events, and wakes and spawns from other threads, waiting up to `patience`.
    pub(crate) fn hear_outside_world(&self, patience: Duration) {
        let core = self.core;
        if !patience.is_zero() {
            let has_work = || core.root.has_work() || core.has_remote_work();
            core.idle
                .sleep_unless(&core.driver, Some(patience), has_work);
        }
        self.look_at_io();
        self.collect_from_threads();
    }
}
