//! The timers of the thread's current executor, and the time that they give.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use super::{Instant, ManualClock, Timers};
use crate::sync::per_thread;

per_thread! {
    static CURRENT: RefCell<Option<Rc<Timers>>> = RefCell::new(None);
}

per_thread! {
    static SIMULATED: RefCell<Option<SimulatedTime>> = RefCell::new(None);
}

/// The time that a thread of a simulation sees outside any executor.
#[derive(Debug)]
pub struct SimulatedTime {
    /// What `Instant::now` reads.
    pub clock: ManualClock,
    /// Whether new timers count from it too. If not, the thread's executors run on the real clock.
    pub starts_timers: bool,
}

impl SimulatedTime {
    /// Replaces the thread's, and returns the one before.
    pub fn install(time: Option<Self>) -> Option<Self> {
        SIMULATED.with(|it| it.replace(time))
    }
}

/// The executor calls this whenever another becomes current. Returns the earlier timers.
#[inline]
pub(crate) fn set_current(timers: Option<Rc<Timers>>) -> Option<Rc<Timers>> {
    CURRENT.with(|current| current.replace(timers))
}

/// Shows `look` the current timers. It must not run a user's code.
#[inline]
pub fn with_current<T>(look: impl FnOnce(&Timers) -> T) -> Option<T> {
    CURRENT.with(|current| current.borrow().as_deref().map(look))
}

impl Instant {
    /// The time on the current executor's clock, or with no executor on the simulation's or the
    /// system's.
    #[inline]
    pub fn now() -> Self {
        with_current(Timers::now).unwrap_or_else(|| Self::outside_executors(false))
    }

    /// What a new timer counts from.
    #[inline]
    pub(super) fn timer_start() -> Self {
        with_current(Timers::now).unwrap_or_else(|| Self::outside_executors(true))
    }

    fn outside_executors(is_for_timer: bool) -> Self {
        let applies = |it: &&SimulatedTime| it.starts_timers || !is_for_timer;
        let now = SIMULATED.with(|it| Some(it.borrow().as_ref().filter(applies)?.clock.now()));
        now.unwrap_or_else(Self::real_now)
    }

    /// The time from this instant to [`Instant::now`], or zero if it is still to come.
    pub fn elapsed(&self) -> Duration {
        Self::now() - *self
    }
}
