//! Choosing each step, taking it, and recording it.

use std::num::NonZeroU32;
use std::thread;

use super::Simulation;
use crate::executor::Run;
use crate::runq::{Burst, Key, Outcome, Progress, Runq};
use crate::runq::{renew_waker, wake_slot};
use crate::sim::model::{Cause, OUTSIDE, Topic};
use crate::time::Stall;

/// What `Turn::Time` charges for each poll.
const POLL_NANOS: Option<NonZeroU32> = NonZeroU32::new(10_000);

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
        let step_limit = self.rules.max_steps.min(self.give_up_at);
        let asks_between_steps = self.rules.spurious_polls || self.rules.time_passes;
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
            if recorder.record.steps.len() >= step_limit && !thread::panicking() {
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
            if self.rules.new_wakers && poll > 1 && self.ask(Topic::NewWaker, 2) == 1 {
                renew_waker(key);
            }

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
            let is_eventful = asks_between_steps
                || self.job_has_run.get()
                || self.world.is_in_use()
                || Stall::any_is_awaited();
            if is_eventful && !must_return {
                let steps = recorder.record.steps.len();
                drop(recorder);
                self.world.after_step(host, steps);
                self.after_step(run, key, progress.outcome);
                recorder = self.recorder.borrow_mut();
                recorder.account_for(OUTSIDE);
            } else {
                self.yields_in_a_row.set(0);
            }
            recorder.current = OUTSIDE;
            if must_return || polls >= limit {
                progress.polls = polls;
                return progress;
            }
        }
    }

    #[cold]
    fn stop_at_step_limit(&self, run: &Run<'_>) -> ! {
        let is_livelock = self.recorder.borrow().record.steps.len() >= self.rules.max_steps;
        self.abandon(is_livelock.then(|| Cause::Livelock(self.live_tasks(run.root()))))
    }

    /// What may happen between one step and the next.
    #[inline(never)]
    fn after_step(&self, run: &Run<'_>, key: Key, outcome: Outcome) {
        if self.rules.spurious_polls
            && outcome == Outcome::Blocked
            && self.ask(Topic::SpuriousPoll, 2) == 1
        {
            wake_slot(key);
        }
        self.between_steps(run, outcome);
    }
}
