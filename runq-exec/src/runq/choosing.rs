//! What a simulation needs of the queues, to run their strips in an order of its own.

use std::task::Waker;

use super::cell::Task;
use super::forest::QueueId;
use super::inspect::Leaf;
use super::local;
use super::order::Reach;
use super::queue::Runq;
use super::turn::Charge;
use super::waker;
use super::word::{Id, Key, Word};

/// A ready strip that no priority, pause or place at the front holds back.
#[derive(Clone, Copy)]
pub(crate) struct Runnable {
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
            forest.walk_ready(self.id(), Reach::Next, &mut |key, slot, may_run| {
                let task = slot.task.as_ref();
                let id = task.map_or_else(|| forest.guests[&key].id, Task::id);
                visit(Runnable { key, id, may_run })
            })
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

impl Leaf {
    /// The strip in a slot that is ready or blocked.
    pub(crate) fn at(key: Key) -> Self {
        local::read(|forest| forest.leaf(key))
    }

    pub(crate) fn is_paused(&self) -> bool {
        local::read(|forest| {
            let is_paused = |queue| forest.queues[queue].paused;
            forest.lineage(self.queue).any(is_paused)
        })
    }
}

/// Wakes a strip although nothing that it waits for has happened.
pub(crate) fn wake_slot(key: Key) {
    local::wake(local::with(|local| {
        Word::any_occupant(local.owner.get(), key)
    }));
}

/// Gives a ready strip a new waker, so that its earlier ones no longer wake it.
pub(crate) fn renew_waker(key: Key) {
    local::edit(|forest| {
        let generation = &mut forest.slots[key].generation;
        *generation = generation.wrapping_add(1).max(1);
    });
}

/// Whether `waker` wakes a strip directly, rather than through some combinator.
pub(crate) fn is_strip_waker(waker: &Waker) -> bool {
    waker::word_of(waker).is_some()
}

/// Has the thread call `observer` whenever it clones a strip's waker. Returns the one before.
pub(crate) fn observe_waker_clones(observer: Option<fn()>) -> Option<fn()> {
    local::with(|local| local.clone_observer.replace(observer))
}

/// How far the thread's ids have got, and where the next unbroken run of them starts.
pub(crate) fn mark_serials() -> (u64, u64) {
    local::with(local::Local::mark_serials)
}

/// What `look` first gives, from `queue` up to its root.
pub(crate) fn find_above<T>(queue: QueueId, look: impl FnMut(QueueId) -> Option<T>) -> Option<T> {
    local::read(|forest| forest.lineage(queue).find_map(look))
}
