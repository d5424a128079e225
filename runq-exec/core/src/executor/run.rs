//! A running executor: bursts from the root queue, with looks at the outside world in between.

use std::cell::Cell;
use std::rc::Rc;

use super::context::{EnterGuard, Running};
use super::core::Core;
use super::director::{self, Directed};
use crate::runq::{self, Burst, MainFuture, MainSlot, Outcome, Progress, QueueExecutor, Runq};

/// The most polls that run before the executor looks for work from outside its queues.
pub(super) const POLLS_BETWEEN_LOOKS: u32 = 61;

/// An executor while one of its run methods is being called.
#[allow(missing_debug_implementations)]
pub struct Run<'a> {
    pub(super) core: &'a Core,
    /// Wraps about every four million polls.
    looks: Cell<u16>,
    _running: Running,
}

impl<'a> Run<'a> {
    #[track_caller]
    pub(super) fn start(core: &'a Rc<Core>, method: &str) -> Self {
        let run = Self {
            core,
            looks: Cell::new(0),
            _running: Running::begin(core, method),
        };
        if core.after_run.get().is_some() {
            core.root.unwatch();
        }
        if core.director().is_none() {
            // Shrinking the table between two bursts of tasks would nearly double a spawn's cost. So
            // that waits until the executor sleeps or returns, or has been busy for long.
            runq::defer_trimming(true);
            core.collect_from_threads();
        }
        run
    }

    /// The executor itself.
    #[inline]
    pub fn executor(&self) -> &impl Directed {
        self.core
    }

    pub(super) fn until_main_ends(&self, slot: &MainSlot<'_>, main: &mut MainFuture<'_>) {
        let mut target = Some(slot.key());
        loop {
            let (target, main) = (target.take(), Some(&mut *main));
            let progress = self.burst(Burst {
                limit: u32::MAX,
                main,
                target,
                ..Burst::default()
            });
            if progress.main_ended {
                return;
            }
            if progress.polls == 0 {
                self.sleep();
            }
        }
    }

    pub(super) fn until_stalled(&self) {
        while self
            .burst(Burst {
                limit: u32::MAX,
                ..Burst::default()
            })
            .polls
            > 0
            || self.find_work()
        {}
    }

    /// Runs one strip, if any is ready or can be found without sleeping.
    pub(crate) fn step(&self) -> Option<Outcome> {
        loop {
            let progress = self.burst(Burst {
                limit: 1,
                ..Burst::default()
            });
            if progress.polls > 0 {
                return Some(progress.outcome);
            } else if !self.find_work() {
                return None;
            }
        }
    }

    /// Runs one burst, and resumes its panic.
    #[inline]
    pub fn burst(&self, burst: Burst<'_, '_>) -> Progress {
        // A look could take away the strip that the caller has chosen.
        if burst.target.is_none() {
            self.look_if_due();
        }
        let allowed = &self.core.polls_until_look;
        let limit = burst.limit.min(allowed.get()).max(1);
        let burst = Burst {
            limit,
            by_executor: self.core.refusal.is_none(),
            ..burst
        };
        let root = &self.core.root;
        let mut progress = match (self.core.director(), &self.core.meter) {
            (None, None) => root.run(burst),
            (None, Some(meter)) => meter.run(root, burst),
            (Some(director), _) => director.burst(self.core, root, burst),
        };
        allowed.set(allowed.get().saturating_sub(progress.polls));
        std::mem::take(&mut progress.panic).resume();
        progress
    }

    /// Runs one burst of a queue that stands outside the executor's tree, and resumes its panic.
    /// True if its main future has ended.
    pub fn burst_outside_tree(&self, queue: &Runq, burst: Burst<'_, '_>) -> bool {
        let progress = match self.core.director() {
            None => queue.run(burst),
            Some(director) => director.burst(self.core, queue, burst),
        };
        progress.panic.resume();
        progress.main_ended
    }

    /// Counts a poll that was made outside the tree, and does a [`look`](Self::look) that leaves out
    /// I/O unless a whole one is due.
    pub fn look_except_io(&self) {
        let allowed = &self.core.polls_until_look;
        allowed.set(allowed.get().saturating_sub(1));
        if allowed.get() == 0 || self.core.director.is_some() {
            return self.look();
        }
        self.core.timers.fire_due();
        self.core.collect_from_threads();
    }

    /// With nothing ready, looks for work without sleeping. True if it found some.
    pub(super) fn find_work(&self) -> bool {
        self.look();
        self.core.root.has_work()
    }

    /// With nothing ready, waits until something may be.
    pub fn sleep(&self) {
        let core = self.core;
        if core.idle.has_hook() {
            if self.find_work() {
                return;
            } else if let Some(strip) = core.idle.ask_hook() {
                core.root.add(strip);
            }
        }
        if core.release_tick_waiters() || core.root.has_work() {
            return self.look();
        }
        if let Some(director) = core.director() {
            return director.sleep(core);
        }
        runq::trim_memory();
        let (idle, timers, reactor) = (&core.idle, &core.timers, &core.reactor);
        let has_work = || core.has_work();
        match director::current() {
            None => idle.spin_or_sleep_unless(timers, reactor, has_work),
            // A simulation would run no other thread during a spin, and its clock may be virtual.
            Some(_) => idle.sleep_unless(timers, reactor, None, has_work),
        }
        self.look_past_io();
    }

    /// Looks, if enough polls have run since the last look.
    #[inline]
    pub fn look_if_due(&self) {
        if self.core.polls_until_look.get() == 0 {
            self.look();
        }
    }

    /// Takes in I/O events, due timers, and wakes and spawns from other threads.
    pub fn look(&self) {
        if let Some(director) = self.core.director() {
            self.core.polls_until_look.set(POLLS_BETWEEN_LOOKS);
            return director.look(self.core);
        }
        self.core.look_at_io();
        self.look_past_io();
    }

    fn look_past_io(&self) {
        self.core.polls_until_look.set(POLLS_BETWEEN_LOOKS);
        self.looks.set(self.looks.get().wrapping_add(1));
        if self.looks.get() == 0 {
            runq::trim_memory();
        }
        self.core.timers.fire_due();
        self.core.collect_from_threads();
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        runq::defer_trimming(false);
        runq::trim_memory();
        self.core.prepare_for_foreign_loop();
    }
}

impl QueueExecutor for Core {
    fn run_by_hand(self: Rc<Self>, step: &mut dyn FnMut() -> bool) -> bool {
        let _run = Run::start(&self, "Runq::step");
        step()
    }

    fn while_entered(self: Rc<Self>, body: &mut dyn FnMut()) {
        let _entered = EnterGuard::new(&self);
        body();
    }

    fn queue_remote_tasks(&self) {
        self.adopt_remote_work();
    }
}
