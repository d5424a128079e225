//! The slot of a simulated thread.

use std::mem::ManuallyDrop;
use std::task::Waker;

use super::forest::{BareStrip, End, Marks, State};
use super::ids::{Id, Key, QueueId, Word};
use super::queue::Runq;
use super::thread::{Local, local, waker};

/// A strip whose step runs on a stack of its own. It is woken and listed as any strip is, but no
/// burst can run it: whoever picks it takes it off its queue, and lets its thread go on.
#[derive(Clone, Copy)]
pub struct ThreadSlot {
    queue: QueueId,
    pub key: Key,
    pub id: Id,
}

impl ThreadSlot {
    /// One that is not ready.
    pub fn new(queue: &Runq) -> Self {
        let (queue, id) = (queue.id(), local::with(Local::next_id));
        let key = local::edit(|forest| {
            let key = forest.slots.insert(queue, id.generation(), State::Blocked);
            let strip = None;
            forest.bare_strips.insert(key, BareStrip { id, strip });
            key
        });
        Self { queue, key, id }
    }

    pub fn waker(self) -> ManuallyDrop<Waker> {
        let owner = local::with(|local| local.owner.get());
        waker::for_word(Word::new(owner, self.id.generation(), self.key))
    }

    /// Takes it off its queue, if it is there.
    pub fn take(self) {
        local::edit(|forest| {
            if forest.slots[self.key].state == State::Ready {
                forest.dequeue(self.queue, self.key);
                forest.slots[self.key].state = State::Blocked;
            }
        });
    }

    /// Makes it ready, at one end of its queue. Either way, a search may overtake it.
    pub fn put(self, in_front: bool) {
        self.take();
        local::edit(|forest| {
            let end = if in_front { End::Front } else { End::Back };
            forest.enqueue(self.queue, self.key, end);
            forest.slots[self.key].marks = Marks::NONE;
        });
    }

    pub fn free(self) {
        self.take();
        local::edit(|forest| {
            forest.remove_bare(self.key);
            forest.free_slot(self.key);
        });
    }
}
