//! The executors for which a simulation keeps time: the one that is running, or all of a process's.

use std::task::Waker;
use std::time::Duration;

use crate::executor::Run;
use crate::runq::Id;
use crate::sim::model::WINDOW;
use crate::time::{Instant, ManualClock};

/// Is given timers that are due together, and says which of them may change places.
pub(in crate::sim::run) type Shuffle<'a> = dyn Fn(&mut [Waker], fn(&Waker) -> bool) + 'a;

pub(in crate::sim::run) trait Executors {
    fn has_work(&self) -> bool;

    /// Up to `WINDOW` strips that could run next.
    fn runnable(&self) -> Vec<Id>;

    /// False if `clock` is not what their timers go by.
    fn run_on(&self, clock: &ManualClock) -> bool;

    fn next_deadline(&self) -> Option<Instant>;

    fn fire_timers(&self, shuffle: &Shuffle<'_>);

    /// Takes in real I/O events, and wakes from threads that are not simulated.
    fn collect_outside_work(&self);
}

impl Executors for Run<'_> {
    fn has_work(&self) -> bool {
        self.root().has_work()
    }

    fn runnable(&self) -> Vec<Id> {
        let mut ids = Vec::new();
        self.root().visit_runnable(|strip| {
            ids.push(strip.id);
            ids.len() < WINDOW
        });
        ids
    }

    fn run_on(&self, clock: &ManualClock) -> bool {
        self.timers().runs_on(clock)
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.timers().next_deadline()
    }

    fn fire_timers(&self, shuffle: &Shuffle<'_>) {
        self.timers().fire_due_with(|due| shuffle(due, is_inner));
    }

    fn collect_outside_work(&self) {
        self.collect_outside_work(Duration::ZERO);
    }
}

/// Tasks that wake together are ordered as any ready tasks are. That leaves the timers of one task,
/// which a combinator's own wakers tell apart.
pub(in crate::sim::run) fn is_inner(waker: &Waker) -> bool {
    !crate::runq::is_strip_waker(waker)
}
