//! Time that passes while tasks are ready.

use runq_exec_core::seam::{ClockExt, Outcome};
use runq_exec_core::task::Id;
use runq_exec_search::model::{Topic, WINDOW};

use super::Simulation;
use super::executors::Executors;
use crate::world::Choices;

impl Simulation {
    /// Lets the search make the machine slow, as far as its rules allow.
    pub fn delay_ready_tasks(&self, run: &dyn Executors) {
        if self.rules.time_passes {
            while let Some(deadline) = self.next_deadline(run).filter(|_| run.has_work())
                && self.ask(Topic::TimePasses, 2) == 1
            {
                self.move_clock(run, deadline);
            }
        }
        if !self.rules.jitter.is_zero() && run.run_on(&self.world.clock) {
            self.add_jitter(run);
        }
    }

    /// Moves the clock by no more than leaves each ready task within its jitter.
    fn add_jitter(&self, run: &dyn Executors) {
        let (ready, now) = (run.runnable(), self.world.clock.now());
        self.late.borrow_mut().retain(|(id, _)| ready.contains(id));
        let oldest = self.late.borrow().first().map_or(now, |&(_, since)| since);
        let left = self.rules.jitter.saturating_sub(now - oldest);
        if ready.is_empty() || ready.len() == WINDOW || left.is_zero() {
            return;
        }
        let to_deadline = self.next_deadline(run).map(|deadline| deadline - now);
        let shorter = to_deadline.filter(|delay| !delay.is_zero() && *delay < left);
        let delay = |answer| {
            if answer == 1 {
                left
            } else {
                shorter.unwrap_or(left / 2)
            }
        };
        let detail = |answer| format!("then have the ready tasks run {:?} late", delay(answer));
        let answer = Choices::ask(self, Topic::Late, 3, &detail);
        if answer > 0 {
            self.move_clock(run, now + delay(answer));
            let (ready, mut late) = (run.runnable(), self.late.borrow_mut());
            for id in ready {
                if late.iter().all(|&(known, _)| known != id) {
                    late.push((id, now));
                }
            }
        }
    }

    /// The strip has had its poll, so its next may be late again.
    pub fn forget_lateness(&self, id: Id) {
        self.late.borrow_mut().retain(|&(known, _)| known != id);
    }

    /// Counts a poll, and moves the clock after each `patience` of them with no idle between.
    pub fn count_spin(&self, run: &dyn Executors, outcome: Outcome, patience: u32) {
        let mut spin = self.spin.get();
        let counts = self.rules.format.counts_wakes_as_spin()
            || matches!(outcome, Outcome::Yielded | Outcome::Spent);
        spin.polls = if counts {
            (spin.polls + 1) % patience
        } else {
            0
        };
        if spin.polls == patience - 1 && !self.serve_advance(run) && run.run_on(&self.world.clock) {
            let furthest = self.world.clock.now() + spin.stride;
            let deadline = self.next_deadline(run).filter(|next| *next <= furthest);
            if deadline.is_none() {
                spin.stride = spin.stride.saturating_mul(2);
            }
            self.move_clock(run, deadline.unwrap_or(furthest));
        }
        self.spin.set(spin);
    }

    /// Whether a run that has taken `steps` might end if the clock moved under its spin.
    pub fn needs_time_to_pass(&self, run: &dyn Executors, steps: usize) -> bool {
        let is_watched = self.world.clock.readings() >= steps as u64 / 100;
        steps - self.spin.get().first_step >= steps / 4
            && (is_watched
                || self.next_deadline(run).is_some()
                || self.world.stalls.earliest().is_some())
    }
}
