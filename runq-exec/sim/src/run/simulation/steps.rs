//! Choosing each step, taking it, and recording it.

use std::num::NonZeroU32;
use std::thread;

use super::Simulation;
use super::executors::Executors;
use crate::executor::Run;
use crate::runq::{Burst, Key, Leaf, Outcome, Progress, Runq};
use crate::runq::{renew_waker, wake_slot};
use crate::sim::model::{Cause, LiveTask, OUTSIDE, Topic};
use crate::sim::run::recorder::Recorder;

/// What `Turn::Time` charges for each poll.
pub(in crate::sim::run) const POLL_NANOS: Option<NonZeroU32> = NonZeroU32::new(10_000);

impl Simulation {
    /// Does the work of `burst`, one chosen strip at a time.
    pub(super) fn take_steps(
        &self,
        run: &Run<'_>,
        queue: &Runq,
        mut burst: Burst<'_, '_>,
    ) -> Progress {
        let limit = if burst.target.is_some() {
            1
        } else {
            burst.limit
        };
        let rules = &self.rules;
        let has_jitter = !rules.jitter.is_zero();
        let acts_between_steps = rules.spurious_polls
            || rules.time_passes
            || has_jitter
            || rules.spin_patience.is_some();
        let mut polls = 0;
        self.recorder.borrow_mut().account_for(OUTSIDE);
        loop {
            if self.recorder.borrow().is_over {
                // A destructor is running an executor, and a second unwinding would abort.
                if thread::panicking() {
                    return queue.run(burst);
                }
                self.abandon(None);
            }
            if burst.target.is_none() && queue.drop_killed() {
                self.recorder.borrow_mut().account_for(OUTSIDE);
            }
            let mut recorder = self.recorder.borrow_mut();
            let Some((key, task)) = recorder.choose_strip(queue, burst.target) else {
                return Progress {
                    polls,
                    ..Progress::default()
                };
            };
            if recorder.record.steps.len() >= self.step_limit(&recorder) && !thread::panicking() {
                drop(recorder);
                self.stop_at_step_limit(run);
            }
            let poll = recorder.begin_step(task);
            if poll == 1 {
                self.watchdog
                    .introduce(task, &recorder.roster.tasks[task].label);
            }
            self.watchdog.watch(Some(task));
            drop(recorder);
            self.before_poll(key, poll);
            let host = self.world.host_that_may_crash(key);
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

            let mut recorder = self.recorder.borrow_mut();
            recorder.end_step(task, &progress);
            let must_return = progress.main_ended || progress.panic.is_some();
            let is_eventful =
                acts_between_steps || self.job_has_run.get() || self.world.is_in_use();
            if is_eventful && !must_return {
                let steps = recorder.record.steps.len();
                drop(recorder);
                self.world.after_step(host, steps);
                self.after_poll(run, key, progress.outcome);
                self.delay_ready_tasks(run);
                recorder = self.recorder.borrow_mut();
                recorder.account_for(OUTSIDE);
            }
            recorder.current = OUTSIDE;
            if must_return || polls >= limit {
                progress.polls = polls;
                return progress;
            }
        }
    }

    #[inline(always)]
    fn step_limit(&self, recorder: &Recorder) -> usize {
        let limit = self.rules.max_steps.saturating_add(recorder.last_deviation);
        limit.min(self.give_up_at)
    }

    #[inline(always)]
    pub(in crate::sim::run) fn before_poll(&self, key: Key, poll: u32) {
        if self.rules.new_wakers && poll > 1 && self.ask(Topic::NewWaker, 2) == 1 {
            renew_waker(key);
        }
        if !self.rules.jitter.is_zero() {
            self.forget_lateness(Leaf::at(key).id);
        }
    }

    #[cold]
    fn stop_at_step_limit(&self, run: &Run<'_>) -> ! {
        if self.recorder.borrow().record.steps.len() >= self.give_up_at {
            self.abandon(None);
        }
        self.abandon(Some(self.why_endless(self.live_tasks(run.root()), run)))
    }

    /// The failure of a run that has met its step limit with these tasks left.
    pub(in crate::sim::run) fn why_endless(
        &self,
        live: Vec<LiveTask>,
        run: &dyn Executors,
    ) -> Cause {
        if self.test_has_ended.get() {
            return Cause::Leak(live);
        }
        let steps = self.recorder.borrow().record.steps.len();
        self.recorder.borrow_mut().record.needs_time_to_pass = self.needs_time_to_pass(run, steps);
        Cause::Livelock(live)
    }

    /// What may happen between one step and the next.
    #[inline(never)]
    pub(in crate::sim::run) fn after_poll(&self, run: &dyn Executors, key: Key, outcome: Outcome) {
        if self.rules.spurious_polls
            && outcome == Outcome::Blocked
            && self.ask(Topic::SpuriousPoll, 2) == 1
        {
            wake_slot(key);
        }
        if self.job_has_run.take() {
            run.collect_outside_work();
        }
        if let Some(patience) = self.rules.spin_patience {
            self.count_spin(run, outcome, patience);
        }
    }
}
