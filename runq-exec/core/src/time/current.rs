//! The timers of the thread's current executor, and the time that they give.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use super::{Instant, Timers};
use crate::sync::per_thread;

per_thread! {
    static CURRENT: RefCell<Option<Rc<Timers>>> = RefCell::new(None);
}

/// The executor calls this whenever another becomes current. Gives the timers before.
#[inline]
pub(crate) fn set_current(timers: Option<Rc<Timers>>) -> Option<Rc<Timers>> {
    CURRENT.with(|current| current.replace(timers))
}

/// `look` must not run a user's code.
#[inline]
pub(crate) fn with_current<T>(look: impl FnOnce(&Timers) -> T) -> Option<T> {
    CURRENT.with(|current| current.borrow().as_deref().map(look))
}

impl Instant {
    /// The time on the current executor's clock, or with no executor on the simulation's or the
    /// system's.
    #[inline]
    pub fn now() -> Self {
        with_current(Timers::now).unwrap_or_else(Self::outside_executors)
    }

    /// What a new timer counts from.
    #[inline]
    pub(super) fn timer_start() -> Self {
        #[cfg(feature = "sim")]
        let now = with_current(Timers::now).or_else(super::SimulatedTime::timer_start);
        #[cfg(not(feature = "sim"))]
        let now = with_current(Timers::now);
        now.unwrap_or_else(Self::real_now)
    }

    fn outside_executors() -> Self {
        #[cfg(feature = "sim")]
        if let Some(now) = super::SimulatedTime::now() {
            return now;
        }
        Self::real_now()
    }

    /// The time from this instant to [`Instant::now`], or zero if it is still to come.
    pub fn elapsed(&self) -> Duration {
        Self::now() - *self
    }
}
