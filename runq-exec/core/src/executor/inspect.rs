//! An executor's dumps and counters.

use super::{Executor, context};
use crate::diagnostics::{Dump, Stats};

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
