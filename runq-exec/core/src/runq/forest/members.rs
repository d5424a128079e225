//! How a strip enters a queue, becomes ready in it and leaves it.

use super::data::{BareStrip, Forest};
use super::key_map::take_from;
use super::node::{End, Policy};
use super::slots::{Marks, State};
use crate::runq::ids::{Id, Key, QueueId, Word};
use crate::runq::strip::Strip;
use crate::runq::task::Task;

impl Forest {
    /// Adds a task at the back of `queue`, which is not void. Returns its key, and whether the
    /// caller must go on to `note_added`.
    #[inline(always)]
    pub fn add_task(&mut self, queue: QueueId, task: Task) -> (Key, bool) {
        let key = self.slots.insert_task(queue, task);
        let (node, slots) = (&mut self.queues[queue], &mut *self.slots);
        node.members.push_back(slots, key);
        node.ready.push_back(slots, key);
        (key, node.must_announce | (node.members.len() == 1))
    }

    pub fn note_added(&mut self, queue: QueueId) {
        if self.queues[queue].members.len() == 1 {
            self.note_occupied(queue);
        }
        if self.queues[queue].must_announce {
            self.announce(queue);
        }
    }

    /// Adds a strip to `queue`, or hands it back if the queue takes nothing.
    pub fn add_strip(&mut self, queue: QueueId, id: Id, strip: Strip, end: End) -> Option<Strip> {
        let node = &mut self.queues[queue];
        if node.policy == Policy::Void {
            return Some(strip);
        }
        let key = self.slots.insert(queue, id.generation(), State::Ready);
        node.members.push_back(&mut self.slots, key);
        if node.members.len() == 1 {
            self.note_occupied(queue);
        }
        self.bare_strips.insert(
            key,
            BareStrip {
                id,
                strip: Some(strip),
            },
        );
        self.enqueue(queue, key, end);
        None
    }

    /// Frees the slot of a strip that has ended and is on no ready list.
    #[inline(always)]
    pub fn remove_member(&mut self, queue: QueueId, key: Key) {
        let members = &mut self.queues[queue].members;
        members.remove(&mut self.slots, key);
        let is_vacant = members.is_empty();
        self.free_slot(key);
        if is_vacant {
            self.note_vacant(queue);
        }
    }

    #[inline(always)]
    pub fn free_slot(&mut self, key: Key) {
        if self.slots.remove(key) && !self.defers_trim {
            self.trim();
        }
        if !self.names.is_empty() {
            self.forget_name(key);
        }
    }

    /// Gives back the memory of the free slots at the table's end.
    #[inline(never)]
    pub fn trim(&mut self) {
        self.slots.trim();
        self.waits.truncate(self.slots.len());
        if self.waits.capacity() > 4 * self.slots.len() {
            self.waits.shrink_to_fit();
        }
    }

    #[inline(never)]
    fn forget_name(&mut self, key: Key) {
        take_from(&mut self.names, key);
    }

    pub fn remove_bare(&mut self, key: Key) -> Option<Strip> {
        take_from(&mut self.bare_strips, key)?.strip
    }

    /// Makes ready a strip that is on no ready list.
    #[inline(always)]
    pub fn enqueue(&mut self, queue: QueueId, key: Key, end: End) {
        let slot = &mut self.slots[key];
        slot.state = State::Ready;
        let node = &mut self.queues[queue];
        match end {
            End::Back => node.ready.push_back(&mut self.slots, key),
            End::Front => {
                slot.marks = slot.marks | Marks::KEPT_IN_FRONT;
                node.ready.push_front(&mut self.slots, key);
            }
        }
        if node.must_announce {
            self.announce(queue);
        }
    }

    /// Takes a ready strip off its queue, other than to run it.
    pub fn dequeue(&mut self, queue: QueueId, key: Key) {
        self.queues[queue].ready.remove(&mut self.slots, key);
        self.withdraw_if_empty(queue);
    }

    /// Returns the queue to `announce`, if the wake made a strip ready in one that must announce it.
    #[inline(always)]
    #[must_use]
    pub fn wake_quietly(&mut self, word: Word, if_running: Marks) -> Option<QueueId> {
        let slots = &mut *self.slots;
        let slot = slots
            .get_mut(word.key() as usize)
            .filter(|slot| word.matches(slot.generation))?;
        if slot.state != State::Blocked {
            // This matters only to a running strip: the next step of any other clears its marks.
            slot.marks = slot.marks | if_running;
            return None;
        }
        slot.state = State::Ready;
        let queue = slot.queue;
        let node = &mut self.queues[queue];
        node.ready.push_back(slots, word.key());
        node.must_announce.then_some(queue)
    }

    pub fn wake(&mut self, word: Word, if_running: Marks) {
        if let Some(queue) = self.wake_quietly(word, if_running) {
            self.announce(queue);
        }
    }
}
