//! What happens around each poll, whichever director has picked it, and the limits of a run.

use std::num::NonZeroU32;
use std::thread;

use runq_exec_core::Runq;
use runq_exec_core::seam::{Burst, Key, Leaf, Outcome, Progress, RunqExt, renew_waker, wake_slot};
use runq_exec_search::model::{Cause, LiveTask, Topic};

use super::Simulation;
use super::executors::Executors;
use crate::world::HostId;

/// What `Turn::Time` charges for each poll.
const POLL_NANOS: Option<NonZeroU32> = NonZeroU32::new(10_000);

/// The poll of one strip, whose step has begun.
pub struct PickedPoll {
    key: Key,
    /// The host that the search may crash once it has returned.
    pub host: Option<HostId>,
}

impl PickedPoll {
    #[inline(always)]
    pub fn run(&self, queue: &Runq, burst: &mut Burst<'_, '_>) -> Progress {
        queue.run(Burst {
            limit: 1,
            target: Some(self.key),
            assumed_nanos: POLL_NANOS,
            probe: None,
            main: burst.main.as_deref_mut(),
            ..*burst
        })
    }
}

impl Simulation {
    /// `number` counts the strip's polls from 1.
    #[inline(always)]
    pub fn before_poll(&self, key: Key, number: u32) -> PickedPoll {
        if self.rules.new_wakers && number > 1 && self.ask(Topic::NewWaker, 2) == 1 {
            renew_waker(key);
        }
        if !self.rules.jitter.is_zero() {
            self.forget_lateness(Leaf::at(key).id);
        }
        let host = self.world.network.host_that_may_crash(key);
        PickedPoll { key, host }
    }

    /// What may happen between one step and the next.
    #[inline(never)]
    pub fn after_poll(&self, run: &dyn Executors, poll: &PickedPoll, outcome: Outcome) {
        if self.rules.spurious_polls
            && outcome == Outcome::Blocked
            && self.ask(Topic::SpuriousPoll, 2) == 1
        {
            wake_slot(poll.key);
        }
        if self.job_has_run.take() {
            run.collect_outside_work();
        }
        if let Some(patience) = self.rules.spin_patience {
            self.count_spin(run, outcome, patience);
        }
    }

    /// Whether the run may take no further step. `extra` ones count beside those in its record.
    #[inline(always)]
    pub fn is_at_limit(&self, extra: usize) -> bool {
        let recorder = self.recorder.borrow();
        let steps = recorder.record.steps.len();
        steps >= self.give_up_at
            || steps + extra >= self.rules.max_steps.saturating_add(recorder.last_deviation)
    }

    /// The failure of a run that is at its limit, unless it is only being given up.
    #[cold]
    pub fn cause_at_limit(
        &self,
        run: &dyn Executors,
        live: impl FnOnce() -> Vec<LiveTask>,
    ) -> Option<Cause> {
        let steps = self.recorder.borrow().record.steps.len();
        let live = (steps < self.give_up_at).then(live)?;
        if self.test_has_ended.get() {
            return Some(Cause::Leak(live));
        }
        self.recorder.borrow_mut().record.needs_time_to_pass = self.needs_time_to_pass(run, steps);
        Some(Cause::Livelock(live))
    }

    /// An executor is about to drop what is left under `root`, and in its `main_queue`.
    pub fn check_leaks(&self, root: &Runq, main_queue: Option<&Runq>) {
        if thread::panicking() || !(self.rules.forbids_leaks || root.has_work()) {
            return;
        }
        let mut recorder = self.recorder.borrow_mut();
        // This also adds tasks that never ran to the roster, so that a panic in dropping one is seen.
        let left = recorder.live_tasks(main_queue.into_iter().chain([root]));
        if self.rules.forbids_leaks && !left.is_empty() {
            recorder.end(Some(Cause::Leak(left)));
        }
    }
}
