//! What a simulation does for the executors that it directs, and how it answers questions.

use std::sync::mpsc;
use std::task::Waker;
use std::thread;

use super::panics::{self, Capture};
use super::record::{Cause, Event};
use super::roster::OUTSIDE;
use super::run::Simulation;
use super::schedule::{Deviation, Question, Topic};
use super::strategy::WINDOW;
use crate::choice::{Choice, Chooser};
use crate::executor::Run;
use crate::executor::director::Director;
use crate::runq::choosing::is_strip_waker;
use crate::runq::{Burst, Progress, Runq};
use crate::time::ManualClock;

impl Director for Simulation {
    fn clock(&self) -> ManualClock {
        self.clock.clone()
    }

    fn burst(&self, run: &Run<'_>, queue: &Runq, burst: Burst<'_, '_>) -> Progress {
        if queue != run.root() {
            self.state.borrow_mut().aside = Some(queue.clone());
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
        // This also enrols tasks that never ran, so that a panic in dropping one is heard of.
        let left = self.stranded(root);
        if self.rules.forbids_leaks && !left.is_empty() {
            self.state.borrow_mut().end(Some(Cause::Leak(left)));
        }
    }

    fn run_job(&self, job: Box<dyn FnOnce() + Send>) {
        let (done, finished) = mpsc::channel();
        let echoes = self.is_final_replay();
        thread::spawn(move || {
            let _capture = Capture::begin(echoes);
            job();
            let _run_may_be_over = done.send(panics::take());
        });
        self.watchdog.watch(None);
        let caught = finished.recv_timeout(self.watchdog.limit);
        let mut state = self.state.borrow_mut();
        let task = state.current;
        self.watchdog.watch(Some(task).filter(|_| task != OUTSIDE));
        let Ok(caught) = caught else {
            return state.end(Some(Cause::Stuck(task, self.watchdog.limit)));
        };
        let blamed = caught.into_iter().map(|caught| (task, caught));
        state.record.panics.extend(blamed);
        state.job_has_run = true;
    }
}

impl Chooser for Simulation {
    fn choose(&self, kind: Choice, options: usize) -> usize {
        self.ask(kind.into(), options)
    }
}

impl Simulation {
    /// Picks one of `options` for the current task. Production's is 0.
    pub fn ask(&self, topic: Topic, options: usize) -> usize {
        let state = &mut *self.state.borrow_mut();
        if options < 2 || state.is_over || state.is_finishing(self) {
            return 0;
        }
        let task = &mut state.roster.tasks[state.current];
        let asked = &mut task.questions[topic as usize];
        let question = Question {
            task: task.id,
            topic,
            ordinal: *asked,
        };
        *asked = asked.wrapping_add(1);
        state.record.choice_points += 1;
        let options = u32::try_from(options).unwrap_or(u32::MAX);
        let answer = state.strategy.answer(question, options);
        if answer > 0 {
            let step = state.record.steps.len().saturating_sub(1);
            let deviation = Deviation::Answer { question, answer };
            state.record.deviations.push(deviation);
            state.record.spans.push((step, step));
        }
        answer as usize
    }

    /// Like `ask`. For the report, `detail` says what an answer other than 0 does.
    pub fn ask_about(
        &self,
        topic: Topic,
        options: usize,
        detail: impl FnOnce(usize) -> String,
    ) -> usize {
        let answer = self.ask(topic, options);
        if answer > 0 && self.is_final_replay() {
            let text = detail(answer);
            let mut state = self.state.borrow_mut();
            let deviation = state.record.deviations.len() - 1;
            state.log(Event::Detail(deviation, text));
        }
        answer
    }

    /// Tasks that wake together are ordered as any ready tasks are. This is for the timers of one
    /// task, where a combinator's own wakers tell them apart.
    pub fn fire_timers(&self, run: &Run<'_>) {
        self.world.deliver_due();
        run.timers().fire_due_with(|due: &mut [Waker]| {
            let is_inner = |&place: &usize| !is_strip_waker(&due[place]);
            let inner: Vec<usize> = (0..due.len()).filter(is_inner).collect();
            for (rank, &place) in inner.iter().enumerate() {
                let pick = self.ask(Topic::TimerTie, (inner.len() - rank).min(WINDOW));
                due.swap(place, inner[rank + pick]);
            }
        });
    }
}
