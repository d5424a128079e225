//! The slot of a `block_on`'s future.

use super::forest::{BareStrip, End, State};
use super::ids::{Key, Word};
use super::queue::Runq;
use super::thread::{Local, local};

/// The place in a queue of a future that stays on its caller's stack. It starts out ready.
pub struct MainSlot<'a> {
    queue: &'a Runq,
    key: Key,
}

impl<'a> MainSlot<'a> {
    pub fn new(queue: &'a Runq) -> Self {
        let id = local::with(Local::next_id);
        let key = local::edit(|forest| {
            let key = forest
                .slots
                .insert(queue.id(), id.generation(), State::Ready);
            forest
                .bare_strips
                .insert(key, BareStrip { id, strip: None });
            forest.queues[queue.id()].main = Some(key);
            forest.enqueue(queue.id(), key, End::Front);
            key
        });
        Self { queue, key }
    }

    pub(crate) fn key(&self) -> Key {
        self.key
    }

    pub(crate) fn wake(&self) {
        local::with(|local| local::wake(Word::any_occupant(local.owner.get(), self.key)));
    }
}

impl Drop for MainSlot<'_> {
    fn drop(&mut self) {
        local::edit(|forest| {
            if forest.slots[self.key].state == State::Ready {
                forest.dequeue(self.queue.id(), self.key);
            }
            forest.queues[self.queue.id()].main = None;
            forest.remove_bare(self.key);
            forest.free_slot(self.key);
        });
    }
}
