//! The ends of a run, each of which ends the process.

use runq_exec_core::Runq;
use runq_exec_core::seam::{InstantExt, RunqExt};
use runq_exec_search::model::{
    Cause, Death, Ending, Exit, LiveTask, OUTSIDE, Rules, SeedUse, Wait,
};
use runq_exec_sim::run::{Harness, Test};

use super::Process;
use super::thread::{Activity, ThreadNumber};

impl Harness for Process {
    fn note_deviation(&self) {
        self.count_event();
    }

    fn run_native(&self, rules: Option<&Rules>, test: &mut Test<'_>) {
        match rules {
            None => self.break_off(Exit::OwnSearch),
            Some(rules) if !self.rules.is_native => self.break_off(Exit::Native(*rules)),
            Some(_) => test().unwrap_or_else(|cause| self.end(Some(cause))),
        }
    }

    fn refuse(&self, why: &str) -> ! {
        self.break_off(Exit::Unsimulated(why.to_owned()))
    }
}

impl Process {
    /// The running thread has called `exit`. For the harness's thread, that is the test's verdict.
    pub fn exit(&self, status: i32) -> ! {
        self.is_inside.set(true);
        if self.running.get() != ThreadNumber::HARNESS {
            let task = self.me().acting_task().unwrap_or(OUTSIDE);
            self.end(Some(Cause::Death(task, Death::Exit(status))));
        }
        self.end((status != 0).then(|| self.why_rejected()))
    }

    fn why_rejected(&self) -> Cause {
        let test = self.threads.borrow()[ThreadNumber::TEST.0].task;
        let panics = &self.simulation.recorder.borrow().record.panics;
        let own = panics.iter().rposition(|(task, _)| Some(*task) == test);
        match own.max(self.escaped_panic.get()) {
            Some(last) => Cause::Panic(panics[last].0, panics[last].1.clone()),
            None => Cause::Rejected,
        }
    }

    pub(super) fn break_off(&self, exit: Exit) -> ! {
        self.findings.borrow_mut().exit = Some(exit);
        self.end(None)
    }

    /// Notes something outside the simulation that may explain a failure.
    pub fn excuse(&self, why: &str) {
        let excuse = &mut self.findings.borrow_mut().possible_cause;
        excuse.get_or_insert_with(|| why.to_owned());
    }

    pub(super) fn count_event(&self) {
        self.events.set(self.events.get() + 1);
        self.supervisor.note_events(self.events.get());
        self.waste_memory_if_asked();
        if Some(self.events.get()) == self.last_event {
            self.is_inside.set(true);
            let task = self.simulation.recorder.borrow().current;
            // Only the supervisor knows what comes next.
            self.hand_in(Some(Cause::Death(task, Death::Exit(0))));
        }
    }

    pub(super) fn end(&self, cause: Option<Cause>) -> ! {
        self.is_inside.set(true);
        self.close_step(Ending::Ended);
        let outside = self.simulation.world.outside();
        if let Some(refusal) = outside.refusal {
            self.excuse(&format!(
                "it could not reach {refusal}, where nothing simulated listens"
            ));
            self.findings.borrow_mut().unreached = Some(refusal);
        } else if outside.has_stray_socket {
            self.excuse("it turns a simulated socket into one of std's");
        }
        if let Some(what) = outside.unsimulated {
            (self.findings.borrow_mut().exit).get_or_insert(Exit::Unsimulated(what));
        }
        self.hand_in(cause)
    }

    fn hand_in(&self, cause: Option<Cause>) -> ! {
        let mut findings = self.findings.take();
        let recorder = self.simulation.recorder.borrow();
        if let Some(Cause::Panic(task, caught)) = recorder.lost_panic() {
            let label = &recorder.roster.tasks[task].label;
            let line = caught.message.lines().next().unwrap_or_default();
            findings.lost_panic = Some(format!("{label} panicked, and nobody awaited it: {line}"));
        }
        drop(recorder);
        findings.extra_steps = self.extra_steps.get();
        findings.threads = self.threads.borrow().len() - 1;
        self.contention.take().write_to(&mut findings);
        let mut record = self.simulation.finish(Ok(cause));
        // It has drawn from `sim::random`.
        if record.random_seed.replace(self.clock.seed).is_some() {
            findings.seed_use = SeedUse::Any;
        }
        self.explain_lock_waits(&mut record);
        record.process = Some(Box::new(findings));
        self.supervisor.end(record)
    }

    /// Every task and thread that has not ended.
    pub(super) fn live_tasks(&self) -> Vec<LiveTask> {
        let mut queues = Vec::new();
        for executor in self.known_executors() {
            queues.extend(executor.main_queue.borrow().clone());
            queues.push(Runq::from_id(executor.root));
        }
        let mut live = (self.simulation.recorder.borrow_mut()).live_tasks(queues.iter());
        for thread in self.live.borrow().values() {
            let waits = match &*thread.activity.borrow() {
                // It is in a `block_on`, whose own future is listed.
                Activity::Serving(..) | Activity::Ended => continue,
                Activity::Waiting(Wait::Timer, _) if self.waits_for_ever(thread.deadline()) => {
                    vec![Wait::EndlessTimer]
                }
                Activity::Waiting(wait, _) => vec![wait.clone()],
                Activity::Ready | Activity::Preempted(_) => Vec::new(),
            };
            live.extend(thread.acting_task().map(|task| LiveTask {
                task,
                is_ready: waits.is_empty(),
                is_paused: false,
                waits,
            }));
        }
        live.sort_by_key(|it| it.task);
        live
    }

    fn waits_for_ever(&self, deadline: Option<std::time::Duration>) -> bool {
        let left = deadline.unwrap_or_default().saturating_sub(self.now());
        self.simulation.world.clock.now() + left >= runq_exec_core::time::Instant::never()
    }
}
