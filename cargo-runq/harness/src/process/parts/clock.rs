//! std's monotonic clock, and how much time passes while tasks and threads are busy.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use runq_exec_core::seam::Outcome;
use runq_exec_search::model::{LiveTask, ProcessRules, TaskIndex, Wait};
use runq_exec_sim::run::{Executors, Simulation};
use rustc_hash::FxHashSet;

use super::spins::STEPS_IN_A_CHEAP_SPIN;

/// No time passes in this many steps after a moment with nothing ready.
const FREE_STEPS: usize = 2000;
/// After that the clock moves by `TICK` in this many steps, which is about as in a debug build.
const STEPS_IN_A_TICK: usize = 125;
const TICK: Duration = Duration::from_micros(250);
/// A poll that uses up its budget takes the time of this many steps.
const FULL_POLL_STEPS: usize = 50;
/// After this many jumps of the clock, a run is checked for a hang.
const JUMPS_BETWEEN_CHECKS: usize = 10_000;
/// Once spins in a row have taken this long, each step of theirs takes a further part of their time
/// so far. A wait of a second then takes a few thousand spins, and one of an hour twice as many.
const LONG_SPIN: Duration = Duration::from_millis(10);
const PART_OF_A_LONG_SPIN: u32 = 4000;

pub struct Clock {
    simulation: Rc<Simulation>,
    rules: ProcessRules,
    start: Duration,
    /// How far it is ahead of the world's clock, so that no two readings are equal.
    drift: Cell<Duration>,
    /// The steps since nothing was ready.
    busy_steps: Cell<usize>,
    has_spent_budget: Cell<bool>,
    /// The time that spins in a row have taken, and the process's progress when they began.
    spun: Cell<(Duration, u64)>,
    has_hurried: Cell<bool>,
    jumps: Cell<usize>,
    steps_at_check: Cell<usize>,
    /// The time of the last check that found no sign of a hang.
    was_alive_at: Cell<Duration>,
}

/// What the clock shows as a run begins. It varies with the seed, as some random number generators
/// start from it.
pub fn start_time(seed: u64) -> Duration {
    Duration::from_secs(1_000_000) + Duration::from_nanos((seed as u32).into())
}

impl Clock {
    pub fn new(simulation: Rc<Simulation>, rules: ProcessRules, seed: u64) -> Self {
        Self {
            simulation,
            rules,
            start: start_time(seed),
            drift: Cell::default(),
            busy_steps: Cell::new(0),
            has_spent_budget: Cell::new(false),
            spun: Cell::default(),
            has_hurried: Cell::new(false),
            jumps: Cell::new(0),
            steps_at_check: Cell::new(0),
            was_alive_at: Cell::default(),
        }
    }

    pub fn now(&self) -> Duration {
        self.start + self.elapsed()
    }

    pub fn elapsed(&self) -> Duration {
        self.simulation.world.elapsed() + self.drift.get()
    }

    /// Moves this clock, and not the world's.
    pub fn add_drift(&self, time: Duration) {
        self.drift.update(|drift| drift + time);
    }

    pub fn replace_busy_steps(&self, steps: usize) -> usize {
        self.busy_steps.replace(steps)
    }

    pub fn note_spent_budget(&self) {
        self.has_spent_budget.set(true);
    }

    /// Lets the time of a poll pass. One on a native executor takes none, as in a `Sim`.
    pub fn pass_poll(&self, all: &dyn Executors, is_native: bool) {
        match self.has_spent_budget.take() {
            _ if is_native => {}
            true => self.pass_steps(all, FULL_POLL_STEPS),
            false => self.pass_steps(all, 1),
        }
    }

    /// Lets the time of a spin pass, which counts as `steps`.
    pub fn pass_spin(&self, all: &dyn Executors, steps: usize, progress: impl Fn() -> u64) {
        // A long spin soon uses up the free steps.
        let is_free = self.busy_steps.get() < FREE_STEPS;
        let polls = steps.min(STEPS_IN_A_CHEAP_SPIN);
        self.pass_steps(all, if is_free { steps } else { polls });
        self.hurry(all, polls, progress);
        if let Some(patience) = self.simulation.rules.spin_patience {
            let patience = patience.div_ceil(polls as u32);
            self.simulation.count_spin(all, Outcome::Yielded, patience);
        }
    }

    fn pass_steps(&self, all: &dyn Executors, steps: usize) {
        let before = self.busy_steps.replace(self.busy_steps.get() + steps);
        let ticks = (before + steps) / STEPS_IN_A_TICK - before / STEPS_IN_A_TICK;
        if before >= FREE_STEPS && ticks > 0 {
            let later = self.simulation.world.clock.now() + TICK * ticks as u32;
            self.simulation.move_clock(all, later);
        }
    }

    /// Threads that do nothing but spin probably wait for the next timer. They may also be at work,
    /// so the clock gathers speed slowly. Firing a timer may change `progress`.
    pub fn hurry(&self, all: &dyn Executors, steps: usize, progress: impl Fn() -> u64) {
        if !self.rules.hurries {
            return;
        }
        let (mut spun, progress_before) = self.spun.get();
        if progress_before != progress() {
            spun = Duration::ZERO;
        }
        spun += TICK * steps as u32 / STEPS_IN_A_TICK as u32;
        if spun > LONG_SPIN
            && let Some(deadline) = self.simulation.next_deadline(all)
        {
            let now = self.simulation.world.clock.now();
            let later = deadline.min(now + spun / PART_OF_A_LONG_SPIN * steps as u32);
            spun += later - now;
            self.has_hurried.set(true);
            self.simulation.move_clock(all, later);
        }
        self.spun.set((spun, progress()));
    }

    pub fn has_hurried(&self) -> bool {
        self.has_hurried.get()
    }

    /// Counts a jump to a deadline. True if periodic timers have kept the run going for too long,
    /// with no task asleep on a longer one. `is_test` tells the task of a test's own thread.
    pub fn count_jump(
        &self,
        is_test: impl Fn(TaskIndex) -> bool,
        live: impl Fn() -> Vec<LiveTask>,
    ) -> bool {
        let now = self.simulation.world.elapsed();
        self.jumps.update(|jumps| jumps + 1);
        if !self.jumps.get().is_multiple_of(JUMPS_BETWEEN_CHECKS) {
            return false;
        }
        let (live, recorder) = (live(), self.simulation.recorder.borrow());
        let steps = &recorder.record.steps;
        let recent = &steps[self.steps_at_check.replace(steps.len())..];
        let ran = FxHashSet::from_iter(recent.iter().map(|it| it.task as usize));
        let sleeps = |it: &LiveTask| it.waits.contains(&Wait::Timer) && !ran.contains(&it.task);
        let is_test = |&it: &usize| is_test(it) || recorder.roster.tasks[it].label.is_main;
        // Until a schedule has shown how long the test takes, its own loop may be as long.
        let may_loop = self.rules.horizon.is_none() && ran.iter().any(is_test);
        if may_loop || live.iter().any(sleeps) {
            self.was_alive_at.set(now);
        }
        now - self.was_alive_at.get() >= self.rules.patience()
    }
}
