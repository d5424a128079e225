//! What a simulation needs of the queues, to run their strips in an order of its own.

use std::task::Waker;

use super::forest::{Forest, QueueId};
use super::inspect::Leaf;
use super::local;
use super::node::Policy;
use super::queue::Runq;
use super::slots::{Marks, State};
use super::turn::Charge;
use super::waker;
use super::word::{Id, Key, Word};

/// A ready strip that could run next without breaking what its queues promise.
#[derive(Clone, Copy)]
pub(crate) struct Runnable {
    pub key: Key,
    pub id: Id,
    /// Its queue, if that is exclusive: there, strips start in the order they were added.
    pub exclusive_queue: Option<QueueId>,
}

impl Runq {
    pub(crate) fn root(&self) -> Self {
        Self::from_id(local::read(|forest| forest.root_of(self.id())))
    }

    /// Lists up to `limit` strips that could run next, in production's order.
    pub(crate) fn list_runnable(&self, limit: usize, found: &mut Vec<Runnable>) {
        found.clear();
        local::edit(|forest| {
            let top = &forest.queues[self.id()];
            if top.is_empty() {
                return;
            }
            // Turns that would go to pay a debt must do so before the front can be known.
            if !top.inferiors.is_empty() {
                let front = forest.descend(self.id()).queue;
                forest.ascend(self.id(), front, Charge::default());
            }
            forest.list_runnable(self.id(), limit, found);
        });
    }
}

impl Forest {
    fn list_runnable(&self, queue: QueueId, limit: usize, found: &mut Vec<Runnable>) {
        let node = &self.queues[queue];
        let is_exclusive = node.policy == Policy::Exclusive;
        let (_, lane) = node.first_lane();
        let head = &self.slots[lane.head];
        let head_is_promised = match head.state {
            State::Turn => is_exclusive,
            _ => head.marks.any_of(Marks::PROMISED),
        };
        let eligible = if head_is_promised { 1 } else { lane.len() };
        for key in lane.iter(&self.slots).take(eligible) {
            if found.len() == limit {
                return;
            }
            let slot = &self.slots[key];
            let id = match (&slot.task, slot.state) {
                (Some(task), _) => task.id(),
                (None, State::Turn) => {
                    self.list_runnable(slot.queue, limit, found);
                    continue;
                }
                (None, _) => self.guests[&key].id,
            };
            found.push(Runnable {
                key,
                id,
                exclusive_queue: is_exclusive.then_some(queue),
            });
        }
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
