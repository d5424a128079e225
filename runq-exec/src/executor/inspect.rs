//! An executor's dumps and counters.

use super::{Core, Executor, context};
use crate::diagnostics::{Dump, Stats};

impl Core {
    pub(super) fn dump(&self) -> Dump {
        Dump::take(&self.root, self.driver.timers.now())
    }

    /// Tasks that other threads have spawned exist, so they are taken in first.
    fn dump_with_arrivals(&self) -> Dump {
        self.adopt_remote_work();
        self.dump()
    }
}

impl Executor {
    /// The tree of groups and tasks as it is now. Nothing is polled. The time that it takes grows
    /// with their number.
    pub fn dump(&self) -> Dump {
        self.core.dump_with_arrivals()
    }

    /// The counters of the whole executor: those of its [root](Self::root).
    pub fn stats(&self) -> Stats {
        self.core.root.stats()
    }
}

/// The [dump](Executor::dump) of the executor that is running or entered on this thread.
///
/// # Panics
/// If there is none.
#[track_caller]
pub fn dump() -> Dump {
    let Some(core) = context::current() else {
        context::no_executor("dump")
    };
    core.dump_with_arrivals()
}
