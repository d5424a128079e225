//! One thread's queues, and how a strip enters, becomes ready in and leaves one.
//!
//! Nothing here runs a user's code. Whatever might (a strip, a task, a waker) is handed back to
//! the caller, or left in `alerts`, to be dealt with once the forest is no longer borrowed.

use std::collections::HashMap;
use std::hash::BuildHasherDefault;
use std::mem;
use std::ops::{Index, IndexMut};
use std::sync::Arc;
use std::task::Waker;

use super::cell::Task;
use super::key_map::{KeyMap, take_from};
use super::node::{End, Node, Policy};
use super::slots::{Marks, Slots, State};
use super::strip::Strip;
use super::wait::Waits;
use super::word::{Id, Key, Word};

/// The index of a queue in its thread's forest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(crate) struct QueueId(u32);

pub(super) struct Forest {
    pub slots: Slots,
    pub queues: Queues,
    /// The strips that are not spawned tasks. They are kept apart so that slots stay small.
    pub guests: KeyMap<Guest>,
    pub names: KeyMap<Arc<str>>,
    /// Indexed by key, and valid for slots marked `NOTED`.
    pub waits: Vec<Waits>,
    /// Wakers to wake as soon as the borrow ends.
    pub alerts: Vec<Waker>,
    /// Ends the current burst: which strip is next has to be worked out afresh.
    pub interrupt: bool,
}

pub(super) struct Guest {
    pub id: Id,
    /// `None` while it runs, and for the future of a `block_on`, which stays on the stack.
    pub strip: Option<Strip>,
}

impl Forest {
    pub const fn new() -> Self {
        Self {
            slots: Slots::new(),
            queues: Queues {
                nodes: Vec::new(),
                vacant: Vec::new(),
                removals: 0,
            },
            guests: HashMap::with_hasher(BuildHasherDefault::new()),
            names: HashMap::with_hasher(BuildHasherDefault::new()),
            waits: Vec::new(),
            alerts: Vec::new(),
            interrupt: false,
        }
    }

    /// Adds a task at the back of `queue`, which is not void. Returns its key, and whether the
    /// caller must go on to `note_arrival`.
    #[inline(always)]
    pub fn add_task(&mut self, queue: QueueId, task: Task) -> (Key, bool) {
        let key = self.slots.insert_task(queue, task);
        let (node, slots) = (&mut self.queues[queue], &mut *self.slots);
        node.members.push_back(slots, key);
        node.ready.push_back(slots, key);
        (key, node.heeds_arrivals | (node.members.len() == 1))
    }

    pub fn note_arrival(&mut self, queue: QueueId) {
        if self.queues[queue].members.len() == 1 {
            self.note_occupied(queue);
        }
        if self.queues[queue].heeds_arrivals {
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
        self.guests.insert(
            key,
            Guest {
                id,
                strip: Some(strip),
            },
        );
        self.enqueue(queue, key, end);
        None
    }

    /// Frees the slot of a strip that has ended and is on no ready list.
    #[inline(always)]
    pub fn dismiss(&mut self, queue: QueueId, key: Key) {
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
        if self.slots.remove(key) {
            self.trim();
        }
        if !self.names.is_empty() {
            self.forget_name(key);
        }
    }

    #[cold]
    fn trim(&mut self) {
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

    pub fn remove_guest(&mut self, key: Key) -> Option<Strip> {
        take_from(&mut self.guests, key)?.strip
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
                slot.marks = slot.marks | Marks::PROMISED;
                node.ready.push_front(&mut self.slots, key);
            }
        }
        if node.heeds_arrivals {
            self.announce(queue);
        }
    }

    /// Takes a ready strip off its queue, other than to run it.
    pub fn dequeue(&mut self, queue: QueueId, key: Key) {
        self.queues[queue].ready.remove(&mut self.slots, key);
        self.withdraw_if_empty(queue);
    }

    /// Returns the queue to `announce`, if the wake made a strip ready in one that heeds arrivals.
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
        node.heeds_arrivals.then_some(queue)
    }

    pub fn wake(&mut self, word: Word, if_running: Marks) {
        if let Some(queue) = self.wake_quietly(word, if_running) {
            self.announce(queue);
        }
    }
}

/// A slab without the test for a vacant entry, which each poll and each wake would pay.
pub(super) struct Queues {
    nodes: Vec<Node>,
    vacant: Vec<QueueId>,
    /// Since the last trim.
    removals: usize,
}

impl Queues {
    pub fn insert(&mut self, node: Node) -> QueueId {
        if let Some(queue) = self.vacant.pop() {
            self[queue] = node;
            return queue;
        }
        let index = u32::try_from(self.nodes.len()).expect("a thread has fewer than 2^32 queues");
        self.nodes.push(node);
        QueueId(index)
    }

    pub fn remove(&mut self, queue: QueueId) -> Node {
        self.vacant.push(queue);
        let node = mem::replace(&mut self[queue], Node::new(Policy::Void));
        self.removals += 1;
        let (len, live) = (self.nodes.len(), self.nodes.len() - self.vacant.len());
        // A trim looks at every entry, so the removals since the last one must pay for it.
        let is_paid_for = self.removals > live.max(len / 1024);
        let frees_the_end = live < 64 && queue.0 as usize == len - 1;
        if len > 256 && live < len / 4 && (is_paid_for || frees_the_end) {
            self.trim();
        }
        node
    }

    /// Gives back the vacant entries at the end, and has the lowest of the others reused first.
    #[cold]
    fn trim(&mut self) {
        self.removals = 0;
        self.vacant.sort_by(|a, b| b.cmp(a));
        let last_first = self.vacant.iter().zip((0..self.nodes.len()).rev());
        let tail = last_first
            .take_while(|(queue, index)| queue.0 as usize == *index)
            .count();
        self.vacant.drain(..tail);
        self.nodes.truncate(self.nodes.len() - tail);
        self.nodes.shrink_to(2 * self.nodes.len());
        self.vacant.shrink_to(self.nodes.len());
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.len() == self.vacant.len()
    }
}

impl Index<QueueId> for Queues {
    type Output = Node;

    #[inline(always)]
    fn index(&self, queue: QueueId) -> &Node {
        &self.nodes[queue.0 as usize]
    }
}

impl IndexMut<QueueId> for Queues {
    #[inline(always)]
    fn index_mut(&mut self, queue: QueueId) -> &mut Node {
        &mut self.nodes[queue.0 as usize]
    }
}
