//! The executors for which a simulation keeps time: the one that is running, or all of a process's.

use std::task::Waker;

use runq_exec_core::seam::is_strip_waker;
use runq_exec_core::task::Id;
use runq_exec_core::time::{Instant, ManualClock};

/// Is given timers that are due together, and says which of them may change places.
pub type Shuffle<'a> = dyn Fn(&mut [Waker], fn(&Waker) -> bool) + 'a;

pub trait Executors {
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

/// Tasks that wake together are ordered as any ready tasks are. That leaves the timers of one task,
/// which a combinator's own wakers tell apart.
pub fn is_inner(waker: &Waker) -> bool {
    !is_strip_waker(waker)
}
