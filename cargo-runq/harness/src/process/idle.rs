//! How time passes: when nothing is ready, and slowly while something always is.

use std::collections::HashSet;
use std::time::Duration;

use runq_exec_core::seam::Outcome;
use runq_exec_search::model::{Cause, LiveTask, OUTSIDE, Wait, WakeSource};
use runq_exec_sim::run::Executors;

use super::Process;
use super::spins::STEPS_IN_A_CHEAP_SPIN;
use super::thread::ThreadNumber;

/// No time passes in this many steps after a moment with nothing ready.
const FREE_STEPS: usize = 2000;
/// After that the clock moves by `TICK` in this many steps, which is about as in a debug build.
const STEPS_IN_A_TICK: usize = 125;
const TICK: Duration = Duration::from_micros(250);
/// A poll that uses up its budget takes the time of this many steps.
pub(super) const FULL_POLL_STEPS: usize = 50;
/// What each jump of the clock past the horizon counts as, towards the step limit.
const LATE_TICK_STEPS: usize = 100;
/// After this many jumps of the clock, a run is looked at for a hang.
const JUMPS_BETWEEN_LOOKS: usize = 10_000;
/// Once spins in a row have taken this long, each step of theirs takes a further part of their time
/// so far. A wait of a second then takes a few thousand spins, and one of an hour twice as many.
const LONG_SPIN: Duration = Duration::from_millis(10);
const PART_OF_A_LONG_SPIN: u32 = 4000;

impl Process {
    /// With nothing ready, does the next thing that may make something so, or ends the run.
    pub(super) fn wait_out_stall(&self) {
        let (simulation, all) = (&self.simulation, self.all_executors());
        let busy_steps = self.clock.busy_steps.take();
        // On Linux, what was written has arrived before an overdue timer is seen.
        if (all.next_deadline()).is_some_and(|next| next <= simulation.world.clock.now()) {
            simulation.waking(WakeSource::Network, || simulation.world.flush());
        }
        simulation.fire_timers(&all);
        if all.has_work() {
            return;
        }
        simulation.note_stall();
        all.collect_outside_work();
        if all.has_work() || simulation.serve_advance(&all) {
            return;
        } else if self.skip_paused_clock() {
            // That is no pause in real time, and must not hold up a sleeping thread for ever.
            return self.clock.busy_steps.set(busy_steps);
        }
        let Some(deadline) = simulation.next_deadline(&all) else {
            self.end(Some(Cause::Deadlock(self.live_tasks())));
        };
        simulation.move_clock(&all, deadline);
        if (self.rules.horizon).is_some_and(|horizon| simulation.world.elapsed() > horizon) {
            self.extra_steps
                .set(self.extra_steps.get() + LATE_TICK_STEPS);
        }
        if self.rules.is_paced && !self.rules.is_native && self.only_ticks() {
            self.end(Some(Cause::Livelock(self.live_tasks())));
        }
        // Whatever this has woken may be slow to run.
        self.delay_ready_threads();
    }

    /// Counts a jump of the clock. True if timers have ticked for too long, with nothing to wait for.
    fn only_ticks(&self) -> bool {
        let mut ticking = self.clock.ticking.get();
        let now = self.simulation.world.elapsed();
        ticking.jumps += 1;
        let is_look = ticking.jumps.is_multiple_of(JUMPS_BETWEEN_LOOKS);
        if is_look {
            let (live, recorder) = (self.live_tasks(), self.simulation.recorder.borrow());
            let steps = &recorder.record.steps;
            let moved =
                HashSet::<_>::from_iter(steps[ticking.steps..].iter().map(|it| it.task as usize));
            let sleeps =
                |it: &LiveTask| it.waits.contains(&Wait::Timer) && !moved.contains(&it.task);
            let test = self.threads.borrow()[ThreadNumber::TEST.0].task;
            let is_test =
                |&task: &usize| Some(task) == test || recorder.roster.tasks[task].label.is_main;
            // Until a schedule has shown how long the test takes, its own loop may be as long.
            let may_loop = self.rules.horizon.is_none() && moved.iter().any(is_test);
            if may_loop || live.iter().any(sleeps) {
                ticking.since = now;
            }
            ticking.steps = steps.len();
        }
        self.clock.ticking.set(ticking);
        is_look && now - ticking.since >= self.rules.patience()
    }

    /// With nothing to do but spin, looks for something better. True if it found some.
    pub(super) fn relieve_spin(&self) -> bool {
        let all = self.all_executors();
        self.simulation.fire_timers(&all);
        all.collect_outside_work();
        all.has_work() || self.skip_paused_clock() && all.has_work()
    }

    /// Moves one of tokio's paused clocks to its next deadline. False if none may move.
    fn skip_paused_clock(&self) -> bool {
        let all = self.all_executors();
        let timers = all.driven_timers().into_iter().map(|it| it.0);
        let paused = timers.filter(|timers| timers.may_skip());
        let Some(first) = paused.min_by_key(|it| it.next_deadline().map(|next| next - it.now()))
        else {
            return false;
        };
        first.skip();
        self.simulation.fire_timers(&all);
        true
    }

    pub(super) fn delay_ready_threads(&self) {
        self.simulation.recorder.borrow_mut().current = OUTSIDE;
        (self.simulation).delay_ready_tasks(&self.all_executors().for_delays());
    }

    /// Lets time pass under tasks and threads that keep each other busy.
    pub(super) fn charge(&self, steps: usize) {
        let before = self.clock.busy_steps.get();
        self.clock.busy_steps.set(before + steps);
        let ticks = (before + steps) / STEPS_IN_A_TICK - before / STEPS_IN_A_TICK;
        if before >= FREE_STEPS && ticks > 0 {
            let later = self.simulation.world.clock.now() + TICK * ticks as u32;
            self.simulation.move_clock(&self.all_executors(), later);
        }
    }

    pub(super) fn charge_for_spin(&self, steps: usize) {
        // A long spin soon uses up the free steps.
        let is_free = self.clock.busy_steps.get() < FREE_STEPS;
        let polls = steps.min(STEPS_IN_A_CHEAP_SPIN);
        self.charge(if is_free { steps } else { polls });
        self.hurry_to_deadline(polls);
        if let Some(patience) = self.simulation.rules.spin_patience {
            let patience = patience.div_ceil(polls as u32);
            (self.simulation).count_spin(&self.all_executors(), Outcome::Yielded, patience);
        }
    }

    /// Threads that do nothing but spin probably wait for the next timer. They may also be at work,
    /// so the clock gathers speed slowly.
    pub(super) fn hurry_to_deadline(&self, steps: usize) {
        if !self.rules.hurries {
            return;
        }
        let steps = steps as u32;
        let (simulation, all) = (&self.simulation, self.all_executors());
        let (mut spun, progress) = self.clock.spun.get();
        if progress != self.progress.get() {
            spun = Duration::ZERO;
        }
        spun += TICK * steps / STEPS_IN_A_TICK as u32;
        if spun > LONG_SPIN
            && let Some(deadline) = simulation.next_deadline(&all)
        {
            let now = simulation.world.clock.now();
            let later = deadline.min(now + spun / PART_OF_A_LONG_SPIN * steps);
            spun += later - now;
            self.findings.borrow_mut().hurried_clock = true;
            simulation.move_clock(&all, later);
        }
        self.clock.spun.set((spun, self.progress.get()));
    }
}
