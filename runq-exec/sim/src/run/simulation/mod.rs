//! A run that is under way, as its executors and the test's code see it.

mod delays;
pub(super) mod executors;
mod idle;
mod jobs;
mod observer;
mod seams;
mod steps;

use std::cell::{Cell, RefCell};
use std::panic::resume_unwind;
use std::rc::{Rc, Weak};

pub(super) use observer::Observing;
pub(super) use steps::POLL_NANOS;

use super::recorder::Recorder;
use super::spin::Spin;
use super::trace::Trace;
use super::watchdog::Watchdog;
use crate::runq::{Id, Runq};
use crate::sim::model::{Cause, Event, LiveTask, Plan, Record, Rules, Topic};
use crate::sim::world::World;
use crate::sync::per_thread;
use crate::time::Instant;
use crate::unwind::Payload;

pub(crate) struct Simulation {
    pub(super) rules: Rules,
    pub(super) world: Rc<World>,
    random_seed: u64,
    pub(super) give_up_at: usize,
    /// In the final replay only.
    pub(super) trace: Option<Trace>,
    pub(super) watchdog: Rc<Watchdog>,
    /// Set while the tasks that the test left get their chance to end.
    pub(super) test_has_ended: Cell<bool>,
    /// Never borrowed while a user's code runs.
    pub(super) recorder: RefCell<Recorder>,
    /// The queue in which a pool's own future waits, outside the executor's tree.
    aside: RefCell<Option<Runq>>,
    spin: Cell<Spin>,
    /// The ready strips that jitter has delayed, and since when.
    late: RefCell<Vec<(Id, Instant)>>,
    /// Set until the wakes that a blocking job posted have been collected.
    job_has_run: Cell<bool>,
    /// Called after each answer but production's, which may lead straight to a process's death.
    pub(super) after_answer: Cell<Option<fn()>>,
}

/// The payload with which an executor unwinds to the end of a run that is over.
struct RunIsOver;

per_thread! {
    static CURRENT: RefCell<Weak<Simulation>> = RefCell::new(Weak::new());
}

impl Simulation {
    pub(super) fn new(plan: Plan, watchdog: Rc<Watchdog>) -> Rc<Self> {
        Rc::new_cyclic(|this: &Weak<Self>| Self {
            rules: plan.rules,
            world: World::new(this.clone(), plan.rules.jitter),
            random_seed: plan.random_seed,
            give_up_at: plan.give_up_at,
            trace: (plan.traced_steps).map(|steps| Trace::new(steps, plan.rules.process.is_some())),
            recorder: RefCell::new(Recorder::new(
                plan.method,
                &plan.rules,
                watchdog.journal.clone(),
            )),
            watchdog,
            test_has_ended: Cell::new(false),
            aside: RefCell::default(),
            spin: Cell::new(Spin::since(0)),
            late: RefCell::default(),
            job_has_run: Cell::new(false),
            after_answer: Cell::new(None),
        })
    }

    pub fn current() -> Option<Rc<Self>> {
        CURRENT.with(|current| current.borrow().upgrade())
    }

    /// Replaces the thread's, and returns the one before.
    pub(super) fn install(simulation: Weak<Self>) -> Weak<Self> {
        CURRENT.with(|it| it.replace(simulation))
    }

    pub fn is_final_replay(&self) -> bool {
        self.trace.is_some()
    }

    /// Picks one of `options` for the current task. Production's is 0.
    pub fn ask(&self, topic: Topic, options: usize) -> usize {
        let answer = self.recorder.borrow_mut().ask(topic, options);
        self.answered(answer)
    }

    fn answered(&self, answer: usize) -> usize {
        if answer > 0
            && let Some(tell) = self.after_answer.get()
        {
            tell();
        }
        answer
    }

    pub fn draw(&self) -> u64 {
        self.recorder.borrow_mut().draw(self.random_seed)
    }

    /// Adds a line to the report's schedule. `text` is called in the final replay only.
    pub fn note(&self, text: impl FnOnce() -> String) {
        if self.is_final_replay() {
            let event = Event::Note(text());
            self.recorder.borrow_mut().log(event);
        }
    }

    /// Ends the run, given how the test came back.
    pub(super) fn finish(&self, result: Result<Option<Cause>, &Payload>) -> Record {
        let mut record = self.recorder.borrow_mut().finish(result);
        record.used_network = self.world.is_in_use();
        record.elapsed = self.world.elapsed();
        if let Some(trace) = &self.trace {
            trace.finish(&mut record);
        }
        record
    }

    /// Ends the run, with a failure unless it is being given up.
    fn abandon(&self, cause: Option<Cause>) -> ! {
        self.recorder.borrow_mut().end(cause);
        resume_unwind(Box::new(RunIsOver))
    }

    /// The tasks that are alive, under `root` or waiting aside as a pool's own future does.
    fn live_tasks(&self, root: &Runq) -> Vec<LiveTask> {
        let aside = self.aside.borrow();
        self.recorder
            .borrow_mut()
            .live_tasks(aside.iter().chain([root]))
    }
}
