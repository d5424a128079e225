//! How timers, sockets and `select!` find their executor's state, without importing the executor.
//!
//! This module, `time` and `reactor` make one layer. The executor above fills the seam.

use std::cell::RefCell;
use std::rc::Rc;

use crate::dice::Dice;
use crate::reactor::LazyReactor;
use crate::sync::per_thread;
use crate::time::Timers;

/// One executor's clock, timers, reactor and dice.
#[derive(Default)]
pub(crate) struct Driver {
    /// Where each `select!` starts.
    pub dice: Dice,
    pub timers: Timers,
    pub reactor: LazyReactor,
}

per_thread! {
    static CURRENT: RefCell<Option<Rc<Driver>>> = RefCell::new(None);
}

/// Looks at the driver of the thread's current executor. `look` must not run a user's code.
#[inline]
pub(crate) fn with_current<T>(look: impl FnOnce(&Driver) -> T) -> Option<T> {
    CURRENT.with(|current| current.borrow().as_deref().map(look))
}

/// The executor calls this whenever another becomes current.
pub(crate) fn set_current(driver: Option<Rc<Driver>>) {
    CURRENT.with(|current| current.replace(driver));
}
