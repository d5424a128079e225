//! What a simulation does for the executors that it directs, and how it answers questions.

use std::thread;

use super::{Simulation, jobs};
use crate::choice::{Choice, Chooser};
use crate::executor::director::{Director, Job, JobDelay};
use crate::executor::{Run, current_queue};
use crate::runq::{Burst, Progress, Runq};
use crate::sim::model::{Cause, Event, Topic};
use crate::sim::world::Choices;
use crate::time::ManualClock;
use crate::unwind::Payload;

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

    fn lose_job_panic(&self, payload: &Payload) {
        self.recorder.borrow_mut().end_with_panic(payload);
    }
}

impl Chooser for Simulation {
    #[cfg(all(unix, feature = "hyper"))]
    fn is_format_one(&self) -> bool {
        self.rules.format == crate::sim::model::Format::One
    }

    fn choose(&self, kind: Choice, options: usize) -> usize {
        match kind {
            Choice::Budget | Choice::BudgetCheck => {
                let takes = kind == Choice::Budget;
                let answer = self.recorder.borrow_mut().ask_about_budget(takes);
                self.answered(answer)
            }
            Choice::BudgetAtStart if self.recorder.borrow().has_budget() => 0,
            // Each such yield would double an exhaustive search, and let no other task in.
            Choice::BudgetBetweenChildren if !others_are_ready() => 0,
            _ => self.ask(kind.into(), options),
        }
    }
}

fn others_are_ready() -> bool {
    current_queue().is_some_and(|queue| Runq::from_id(queue).root().has_work())
}

impl Choices for Simulation {
    fn ask(&self, topic: Topic, options: usize, detail: &dyn Fn(usize) -> String) -> usize {
        let answer = self.ask(topic, options);
        if answer > 0 && self.is_final_replay() {
            let mut recorder = self.recorder.borrow_mut();
            let text = detail(answer);
            let deviation = recorder.record.spans.len() - 1;
            recorder.log(Event::Detail(deviation, text));
        }
        answer
    }

    fn refused(&self) {
        self.recorder.borrow_mut().record.was_refused = true;
    }

    fn note(&self, text: &dyn Fn() -> String) {
        if self.is_final_replay() {
            let mut recorder = self.recorder.borrow_mut();
            recorder.log(Event::Note(text()));
        }
    }
}
