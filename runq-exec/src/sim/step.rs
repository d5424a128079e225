//! Choosing each step, taking it, and recording it.

use std::num::NonZeroU32;
use std::thread;

use super::record::{Cause, Ending, Step};
use super::roster::{OUTSIDE, TaskIndex};
use super::run::{Simulation, State};
use super::schedule::{Deviation, PollId, Topic};
use super::strategy::{Ready, WINDOW};
use crate::executor::Run;
use crate::runq::choosing::{renew_waker, wake_slot};
use crate::runq::{Burst, Id, Key, Leaf, Outcome, Progress, Runq};
use crate::time::Stall;

/// What `Turn::Time` charges for each poll.
const POLL_NANOS: Option<NonZeroU32> = NonZeroU32::new(10_000);

impl Simulation {
    /// Does the work of `burst`, one chosen strip at a time.
    pub fn take_steps(&self, run: &Run<'_>, queue: &Runq, mut burst: Burst<'_, '_>) -> Progress {
        let limit = if burst.target.is_some() {
            1
        } else {
            burst.limit
        };
        let step_limit = self.rules.max_steps.min(self.give_up_at);
        let meddles = self.rules.spurious_polls || self.rules.time_passes;
        let mut polls = 0;
        self.state.borrow_mut().account_for(OUTSIDE);
        loop {
            if self.state.borrow().is_over {
                // A destructor is running an executor, and a second unwinding would abort.
                if thread::panicking() {
                    return queue.run(burst);
                }
                self.abandon(None);
            }
            if burst.target.is_none() && queue.bury_doomed() {
                self.state.borrow_mut().account_for(OUTSIDE);
            }
            let mut state = self.state.borrow_mut();
            let Some((key, task)) = state.choose_strip(self, queue, burst.target) else {
                return Progress {
                    polls,
                    ..Progress::default()
                };
            };
            if state.record.steps.len() >= step_limit && !thread::panicking() {
                drop(state);
                self.stop_at_step_limit(run);
            }
            let poll = state.begin_step(task, self);
            drop(state);
            if self.rules.new_wakers && poll > 1 && self.ask(Topic::NewWaker, 2) == 1 {
                renew_waker(key);
            }

            let exposed = self.world.before_step(key);
            let mut progress = queue.run(Burst {
                limit: 1,
                target: Some(key),
                assumed_nanos: POLL_NANOS,
                probe: None,
                main: burst.main.as_deref_mut(),
                ..burst
            });
            self.watchdog.watch(None);
            polls += 1;

            let mut state = self.state.borrow_mut();
            state.end_step(task, &progress);
            let must_return = progress.main_ended || progress.panic.is_some();
            let is_eventful =
                meddles || state.job_has_run || self.world.is_in_use() || Stall::any_is_awaited();
            if is_eventful && !must_return {
                let steps = state.record.steps.len();
                drop(state);
                self.world.after_step(self, exposed, steps);
                self.meddle(run, key, progress.outcome);
                state = self.state.borrow_mut();
                state.account_for(OUTSIDE);
            } else {
                state.yields_in_a_row = 0;
            }
            state.current = OUTSIDE;
            if must_return || polls >= limit {
                progress.polls = polls;
                return progress;
            }
        }
    }

    #[cold]
    fn stop_at_step_limit(&self, run: &Run<'_>) -> ! {
        let is_livelock = self.state.borrow().record.steps.len() >= self.rules.max_steps;
        self.abandon(is_livelock.then(|| Cause::Livelock(self.stranded(run.root()))))
    }

    /// What may happen between one step and the next.
    #[inline(never)]
    fn meddle(&self, run: &Run<'_>, key: Key, outcome: Outcome) {
        if self.rules.spurious_polls
            && outcome == Outcome::Blocked
            && self.ask(Topic::SpuriousPoll, 2) == 1
        {
            wake_slot(key);
        }
        self.between_steps(run, outcome);
    }
}

impl State {
    /// Whether the run is past half its step limit, and goes on in production's order.
    #[inline]
    pub fn is_finishing(&mut self, simulation: &Simulation) -> bool {
        let is_finishing = self.record.steps.len() > simulation.rules.max_steps / 2;
        self.record.was_curtailed |= is_finishing;
        is_finishing
    }

    /// The spawns and panics since the last call were the doing of `task`.
    #[inline(always)]
    fn account_for(&mut self, task: TaskIndex) {
        self.roster.credit_births(task);
        self.take_panics(task);
    }

    #[inline(always)]
    fn choose_strip(
        &mut self,
        simulation: &Simulation,
        queue: &Runq,
        target: Option<Key>,
    ) -> Option<(Key, TaskIndex)> {
        if let Some(key) = target {
            return Some((key, self.identify(key, Leaf::at(key).id)));
        }
        self.list_ready(queue, simulation);
        let mut chosen = 0;
        if self.ready.len() > 1 && !self.is_finishing(simulation) {
            self.record.choice_points += 1;
            chosen = self.strategy.pick(&self.ready);
            self.record_holds(chosen);
        }
        self.ready.get(chosen).map(|ready| (ready.key, ready.task))
    }

    #[inline(always)]
    fn identify(&mut self, key: Key, id: Id) -> TaskIndex {
        self.roster.find(key, id).unwrap_or_else(|| self.admit(key))
    }

    #[inline(never)]
    fn admit(&mut self, key: Key) -> TaskIndex {
        let index = self.roster.enrol(key);
        self.strategy.admit(index, &self.roster.tasks[index]);
        index
    }

    #[inline(always)]
    fn list_ready(&mut self, queue: &Runq, simulation: &Simulation) {
        self.ready.clear();
        let mut seen = 0;
        queue.visit_runnable(
            #[inline(always)]
            |strip| {
                let index = self.identify(strip.key, strip.id);
                let task = &self.roster.tasks[index];
                if strip.may_run {
                    self.ready.push(Ready {
                        key: strip.key,
                        task: index,
                        poll: task.next_poll(),
                        was_held: task.hold.is_some(),
                    });
                }
                seen += 1;
                // Two are enough to know that there was a choice.
                match seen {
                    2 => !self.is_finishing(simulation) && self.strategy.reorders(),
                    _ => seen < WINDOW,
                }
            },
        );
        self.record.was_curtailed |= seen == WINDOW;
    }

    /// Each task that `chosen` overtakes is held until this step, at least.
    #[inline(always)]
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
    #[inline(always)]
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

    #[inline(always)]
    fn end_step(&mut self, index: TaskIndex, progress: &Progress) {
        self.account_for(index);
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
