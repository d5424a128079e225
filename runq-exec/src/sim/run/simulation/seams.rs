//! What a simulation does for the executors that it directs, and how it answers questions.

use std::thread;

use super::{Simulation, jobs};
use crate::choice::{Choice, Chooser};
use crate::executor::Run;
use crate::executor::director::{Director, Job, JobDelay};
use crate::runq::{Burst, Progress, Runq};
use crate::sim::model::{Cause, Event, Topic};
use crate::sim::world::Choices;
use crate::time::ManualClock;

impl Director for Simulation {
    fn clock(&self) -> ManualClock {
        self.world.clock.clone()
    }

    fn burst(&self, run: &Run<'_>, queue: &Runq, burst: Burst<'_, '_>) -> Progress {
        if queue != run.root() {
            self.aside.replace(Some(queue.clone()));
        }
        self.take_steps(run, queue, burst)
    }

    fn look(&self, run: &Run<'_>) {
        self.fire_timers(run);
        self.relieve_stall(run);
    }

    fn sleep(&self, run: &Run<'_>) {
        self.wait_out_stall(run);
    }

    fn closing(&self, root: &Runq) {
        if thread::panicking() || !(self.rules.forbids_leaks || root.has_work()) {
            return;
        }
        // This also adds tasks that never ran to the roster, so that a panic in dropping one is seen.
        let left = self.live_tasks(root);
        if self.rules.forbids_leaks && !left.is_empty() {
            self.recorder.borrow_mut().end(Some(Cause::Leak(left)));
        }
    }

    fn run_job(&self, job: Job) -> JobDelay {
        Box::pin(jobs::delay(self.run_on_thread(job)))
    }

    fn cancel_job(&self, job: Job) {
        self.run_if_started(job);
    }
}

impl Chooser for Simulation {
    #[cfg(all(unix, feature = "hyper"))]
    fn is_format_one(&self) -> bool {
        self.rules.format == crate::sim::model::Format::One
    }

    fn choose(&self, kind: Choice, options: usize) -> usize {
        match kind {
            Choice::Budget | Choice::BudgetCheck => self
                .recorder
                .borrow_mut()
                .ask_about_budget(kind == Choice::Budget),
            _ => self.ask(kind.into(), options),
        }
    }
}

impl Choices for Simulation {
    fn ask(&self, topic: Topic, options: usize, detail: &dyn Fn(usize) -> String) -> usize {
        let answer = self.ask(topic, options);
        if answer > 0 && self.is_final_replay() {
            let text = detail(answer);
            let mut recorder = self.recorder.borrow_mut();
            let deviation = recorder.record.spans.len() - 1;
            recorder.log(Event::Detail(deviation, text));
        }
        answer
    }

    fn refused(&self) {
        self.recorder.borrow_mut().record.was_refused = true;
    }

    fn note(&self, text: &dyn Fn() -> String) {
        self.note(text);
    }
}
