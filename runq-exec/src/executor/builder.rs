//! The options of an executor.

use std::cell::{Cell, OnceCell};
use std::rc::{Rc, Weak};

use super::idle::Idle;
use super::run::POLLS_BETWEEN_LOOKS;
use super::{Core, Executor};
use crate::runq::{Policy, Runq};

/// What an executor does with a task's panic when no [`JoinHandle`](crate::JoinHandle) is left to
/// take it. The panic hook has printed the message either way.
///
/// A panic in the destructor of a task's future, or of an output that nobody waits for, counts as
/// the task's. A handle that exists when the task panics takes the panic, even if it is then
/// dropped unread. Dropping an executor never unwinds.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub enum UnhandledPanic {
    /// Carry on with the other tasks.
    #[default]
    Ignore,
    /// Unwind from the call that is running the executor, which stays usable.
    Unwind,
}

/// Builds an [`Executor`]. The default is a fair one that ignores unhandled panics.
#[derive(Debug, Default)]
#[must_use]
pub struct ExecutorBuilder {
    exclusive: bool,
    unhandled_panic: UnhandledPanic,
}

impl ExecutorBuilder {
    /// Makes the root queue [exclusive](Executor::exclusive).
    pub fn exclusive(mut self) -> Self {
        self.exclusive = true;
        self
    }

    /// Sets what happens to a panic that no handle takes.
    pub fn unhandled_panic(mut self, policy: UnhandledPanic) -> Self {
        self.unhandled_panic = policy;
        self
    }

    /// Makes the executor, for the calling thread.
    pub fn build(self) -> Executor {
        let root = Runq::new(if self.exclusive {
            Policy::Exclusive
        } else {
            Policy::Fair
        });
        let core = Rc::new_cyclic(|core: &Weak<Core>| {
            root.set_host(core.clone(), self.unhandled_panic == UnhandledPanic::Unwind);
            Core {
                root,
                driver: Rc::default(),
                idle: Idle::default(),
                remote: OnceCell::new(),
                polls_until_look: Cell::new(POLLS_BETWEEN_LOOKS),
            }
        });
        Executor { core }
    }
}
