//! Directing an executor: choosing each step, answering each question, and recording both.

use std::sync::mpsc;
use std::task::Waker;
use std::thread;
use std::time::Duration;

use super::panics::{self, Capture};
use super::record::{Cause, Ending, Event, Step};
use super::roster::{OUTSIDE, TaskIndex};
use super::run::{Simulation, State};
use super::schedule::{Deviation, PollId, Question, Topic};
use super::strategy::{Ready, WINDOW};
use crate::choice::{Choice, Chooser};
use crate::executor::Run;
use crate::executor::director::Director;
use crate::runq::choosing::{is_strip_waker, renew_waker, wake_slot};
use crate::runq::{Burst, Id, Key, Leaf, Outcome, Probe, Progress, QueueId, Runq};
use crate::time::ManualClock;

/// What `Turn::Time` charges for each poll.
const POLL_COST: Duration = Duration::from_micros(10);

impl Director for Simulation {
    fn clock(&self) -> ManualClock {
        self.clock.clone()
    }

    fn burst(&self, run: &Run<'_>, queue: &Runq, burst: Burst<'_, '_>) -> Progress {
        if self.state.borrow().is_over {
            // A destructor is running an executor, and a second unwinding would abort.
            if thread::panicking() {
                return queue.run(burst);
            }
            self.abandon(None);
        }
        if queue != run.root() {
            self.state.borrow_mut().aside = Some(queue.clone());
        }
        if burst.target.is_none() {
            queue.bury_doomed();
        }
        let chosen = self.choose_strip(queue, burst.target);
        let Some((key, task)) = chosen else {
            return Progress::default();
        };
        self.check_step_limit(run);
        let exposed = self.world.before_step(key);
        let progress = self.step(queue, burst, key, task);
        if !progress.panic.is_some() && !progress.main_ended {
            let steps = self.state.borrow().record.steps.len();
            self.world.after_step(self, exposed, steps);
            self.meddle(run, key, progress.outcome);
        }
        self.state.borrow_mut().current = OUTSIDE;
        progress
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

    fn choose_strip(&self, queue: &Runq, target: Option<Key>) -> Option<(Key, TaskIndex)> {
        let state = &mut *self.state.borrow_mut();
        state.roster.credit_births(OUTSIDE);
        state.take_panics(OUTSIDE);
        if let Some(key) = target {
            return Some((key, state.identify(key, Leaf::at(key).id)));
        }
        let is_finishing = state.is_finishing(self);
        let reorders = !is_finishing && state.strategy.reorders();
        state.list_ready(queue, if reorders { WINDOW } else { 2 });
        let mut chosen = 0;
        if state.ready.len() > 1 && !is_finishing {
            state.record.choice_points += 1;
            chosen = state.strategy.pick(&state.ready);
            state.record_holds(chosen);
        }
        state.ready.get(chosen).map(|ready| (ready.key, ready.task))
    }

    fn check_step_limit(&self, run: &Run<'_>) {
        let steps = self.state.borrow().record.steps.len();
        if thread::panicking() {
            return;
        }
        if steps >= self.rules.max_steps {
            self.abandon(Some(Cause::Livelock(self.stranded(run.root()))));
        } else if steps >= self.give_up_at {
            self.abandon(None);
        }
    }

    fn step(&self, queue: &Runq, burst: Burst<'_, '_>, key: Key, task: TaskIndex) -> Progress {
        let poll = self.state.borrow_mut().begin_step(task, self);
        if self.rules.new_wakers && poll > 1 && self.ask(Topic::NewWaker, 2) == 1 {
            renew_waker(key);
        }
        let mut probe = Probe {
            fixed_cost: Some(POLL_COST),
            ..Probe::default()
        };
        let progress = queue.run(Burst {
            limit: 1,
            target: Some(key),
            probe: Some(&mut probe),
            ..burst
        });
        self.watchdog.watch(None);
        self.state.borrow_mut().end_step(task, &progress);
        progress
    }

    /// What may happen between one step and the next.
    fn meddle(&self, run: &Run<'_>, key: Key, outcome: Outcome) {
        if self.rules.spurious_polls
            && outcome == Outcome::Blocked
            && self.ask(Topic::SpuriousPoll, 2) == 1
        {
            wake_slot(key);
        }
        self.between_steps(run, outcome);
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

impl State {
    /// Whether the run is past half its step limit, and goes on in production's order.
    fn is_finishing(&mut self, simulation: &Simulation) -> bool {
        let is_finishing = self.record.steps.len() > simulation.rules.max_steps / 2;
        self.record.was_curtailed |= is_finishing;
        is_finishing
    }

    #[inline(always)]
    fn identify(&mut self, key: Key, id: Id) -> TaskIndex {
        let known = self.roster.tasks.len();
        let index = self.roster.identify(key, id);
        if index == known {
            self.strategy.admit(index, &self.roster.tasks[index]);
        }
        index
    }

    fn list_ready(&mut self, queue: &Runq, limit: usize) {
        queue.list_runnable(limit, &mut self.runnable);
        self.record.was_curtailed |= self.runnable.len() == WINDOW;
        self.ready.clear();
        let mut queues_with_a_starter: Vec<QueueId> = Vec::new();
        let runnable = std::mem::take(&mut self.runnable);
        for strip in &runnable {
            let index = self.identify(strip.key, strip.id);
            let task = &self.roster.tasks[index];
            if let Some(queue) = strip.exclusive_queue.filter(|_| task.polls == 0) {
                if queues_with_a_starter.contains(&queue) {
                    continue;
                }
                queues_with_a_starter.push(queue);
            }
            self.ready.push(Ready {
                key: strip.key,
                task: index,
                poll: task.next_poll(),
                was_held: task.hold.is_some(),
            });
        }
        self.runnable = runnable;
    }

    /// Each task that `chosen` overtakes is held until this step, at least.
    fn record_holds(&mut self, chosen: usize) {
        let (record, until) = (&mut self.record, Some(self.ready[chosen].poll));
        let step = record.steps.len();
        for &Ready { task, poll, .. } in &self.ready[..chosen] {
            let deviation = Deviation::Hold { poll, until };
            let hold = &mut self.roster.tasks[task].hold;
            if let Some(index) = *hold {
                (record.deviations[index], record.spans[index].1) = (deviation, step);
            } else {
                *hold = Some(record.deviations.len());
                record.deviations.push(deviation);
                record.spans.push((step, step));
            }
        }
    }

    /// Returns the number of the poll.
    fn begin_step(&mut self, index: TaskIndex, simulation: &Simulation) -> u32 {
        let task = &mut self.roster.tasks[index];
        (task.polls, task.hold, self.current) = (task.polls + 1, None, index);
        if task.polls == 1 {
            simulation.watchdog.introduce(index, &task.label);
        }
        simulation.watchdog.watch(Some(index));
        self.record.steps.push(Step {
            task: index as u32,
            poll: task.polls,
            ending: Ending::Blocked,
        });
        task.polls
    }

    fn end_step(&mut self, index: TaskIndex, progress: &Progress) {
        self.roster.credit_births(index);
        self.take_panics(index);
        let task = &mut self.roster.tasks[index];
        let ending = match progress.outcome {
            Outcome::Blocked => Ending::Blocked,
            Outcome::Yielded | Outcome::Spent => Ending::Yielded,
            Outcome::Ended if progress.panic.is_some() => {
                // The panic is on its way to whoever runs the executor.
                task.cell = None;
                Ending::Panicked
            }
            Outcome::Ended if task.panicked_unheard() => Ending::Panicked,
            Outcome::Ended => {
                task.cell = None;
                Ending::Ended
            }
        };
        let poll = PollId {
            task: task.id,
            number: task.polls,
        };
        if let Some(step) = self.record.steps.last_mut() {
            step.ending = ending;
        }
        self.strategy.observe(index, poll, ending);
    }
}
