//! The strips among which a simulation chooses.

use super::public::Runq;
use crate::runq::forest::{Charge, Reach};
use crate::runq::ids::{Id, Key};
use crate::runq::task::Task;
use crate::runq::thread::local;

/// A ready strip that no priority, pause or place at the front holds back.
#[derive(Clone, Copy)]
pub struct Runnable {
    pub key: Key,
    pub id: Id,
    /// False if it has never run, and stands behind another such strip of its exclusive queue.
    pub may_run: bool,
}

impl Runq {
    pub(crate) fn root(&self) -> Self {
        Self::from_id(local::read(|forest| forest.root_of(self.id())))
    }

    /// Shows `visit` the strips that could run next, in production's order, for as long as it
    /// returns true. It may look at the queues, but not change them.
    #[inline(always)]
    pub(crate) fn visit_runnable(&self, mut visit: impl FnMut(Runnable) -> bool) {
        if self.read(|top| !top.inferiors.is_empty() && !top.is_empty()) {
            self.settle_debts();
        }
        local::read(|forest| {
            forest.walk_ready(
                self.id(),
                Reach::Next,
                #[inline(always)]
                |key, slot, may_run| {
                    let task = slot.task.as_ref();
                    let id = task.map_or_else(|| forest.bare_strips[&key].id, Task::id);
                    visit(Runnable { key, id, may_run })
                },
            )
        });
    }

    /// Turns that would go to pay a debt must do so before the front can be known.
    #[inline(never)]
    fn settle_debts(&self) {
        local::edit(|forest| {
            let front = forest.descend(self.id()).queue;
            forest.ascend(self.id(), front, Charge::default());
        });
    }
}
