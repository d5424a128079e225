//! The table of one thread's strips, and the lists that are threaded through it.

use std::iter;
use std::ops::{BitOr, Index, IndexMut};

use super::cell::Task;
use super::forest::QueueId;
use super::word::{Generation, Key, MAX_SLOTS};

/// The end of a list. It is past the end of any table, so a bounds check also tests for it.
const NIL: Key = Key::MAX;

/// A table no longer than this keeps its free slots for reuse.
const KEPT_SLOTS: usize = 4096;

/// A strip's place in the scheduler. Its size counts against every blocked task.
pub(super) struct Slot {
    /// A spawned task, except while it is polled. Any other strip is a guest of the forest.
    pub task: Option<Task>,
    links: [Links; 2],
    /// The queue that the strip belongs to; for a turn, the queue whose turn it is.
    pub queue: QueueId,
    pub generation: Generation,
    pub state: State,
    pub marks: Marks,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum State {
    Blocked,
    Ready,
    Running,
    /// Killed, and waiting to be dropped by whoever holds its key.
    Doomed,
    /// Stands for a subordinate queue, which knows whether it is ready.
    Turn,
    Free,
}

/// What has happened to a slot since its last step began.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Marks(u8);

impl Marks {
    pub const NONE: Self = Self(0);
    /// Woken on its own thread during its poll.
    pub const YIELDED: Self = Self(1);
    /// Woken from another thread during its poll.
    pub const WOKEN: Self = Self(2);
    /// Ran out of budget, and goes to the back whatever the queue.
    pub const SPENT: Self = Self(4);
    pub const KILLED: Self = Self(8);
    /// Has said what it waits on.
    pub const NOTED: Self = Self(16);
    /// Stands at the front of its queue by a rule, not by the order of wakes.
    pub const PROMISED: Self = Self(32);

    #[inline(always)]
    pub fn with_yield(self, yielded: bool) -> Self {
        Self(self.0 | u8::from(yielded))
    }

    #[inline(always)]
    pub fn any_of(self, others: Self) -> bool {
        self.0 & others.0 != 0
    }
}

impl BitOr for Marks {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

#[derive(Clone, Copy)]
struct Links {
    /// Not kept up in a list's first slot, so that popping touches one slot only.
    prev: Key,
    next: Key,
}

pub(super) struct Slots {
    slots: Vec<Slot>,
    free: ReadyList,
}

impl Slots {
    pub const fn new() -> Self {
        Self {
            slots: Vec::new(),
            free: List::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    #[inline(always)]
    pub fn get_mut(&mut self, key: Key) -> Option<&mut Slot> {
        self.slots.get_mut(key as usize)
    }

    #[inline(always)]
    pub fn insert(&mut self, queue: QueueId, generation: Generation, state: State) -> Key {
        let key = self.free.head;
        let Some(slot) = self.slots.get_mut(key as usize) else {
            return self.grow(queue, generation, state);
        };
        self.free.pop_front(slot);
        (slot.queue, slot.generation) = (queue, generation);
        (slot.state, slot.marks) = (state, Marks::NONE);
        key
    }

    fn grow(&mut self, queue: QueueId, generation: Generation, state: State) -> Key {
        let key = self.slots.len();
        assert!(
            key < MAX_SLOTS,
            "a thread cannot have more than {MAX_SLOTS} strips and tasks"
        );
        let links = [Links {
            prev: NIL,
            next: NIL,
        }; 2];
        self.slots.push(Slot {
            task: None,
            links,
            queue,
            generation,
            state,
            marks: Marks::NONE,
        });
        key as Key
    }

    /// Frees a slot that is on no list and holds no task. True if the table has shrunk.
    #[inline(always)]
    pub fn remove(&mut self, key: Key) -> bool {
        self[key].state = State::Free;
        let mut free = self.free;
        free.push_front(self, key);
        self.free = free;
        let shrinks = key as usize >= KEPT_SLOTS && key as usize + 1 == self.slots.len();
        if shrinks {
            self.trim();
        }
        shrinks
    }

    /// Gives back the free slots at the end. Keys are in wakers, so no slot can move.
    fn trim(&mut self) {
        let mut free = self.free;
        while self.len() > KEPT_SLOTS && self.slots[self.len() - 1].state == State::Free {
            free.remove(self, (self.len() - 1) as Key);
            self.slots.pop();
        }
        self.free = free;
        if self.slots.capacity() > 4 * self.len() {
            self.slots.shrink_to(2 * self.len());
        }
    }
}

impl Index<Key> for Slots {
    type Output = Slot;

    #[inline(always)]
    fn index(&self, key: Key) -> &Slot {
        &self.slots[key as usize]
    }
}

impl IndexMut<Key> for Slots {
    #[inline(always)]
    fn index_mut(&mut self, key: Key) -> &mut Slot {
        &mut self.slots[key as usize]
    }
}

/// Slots in the order in which they will run.
pub(super) type ReadyList = List<0>;
/// Slots that belong to one queue, whatever their state, oldest first.
pub(super) type MemberList = List<1>;

/// A doubly linked list through one of the slots' two pairs of links.
#[derive(Clone, Copy)]
pub(super) struct List<const PAIR: usize> {
    /// Out of the table's bounds if the list is empty.
    pub head: Key,
    len: u32,
    tail: Key,
}

impl<const PAIR: usize> List<PAIR> {
    pub const fn new() -> Self {
        Self {
            head: NIL,
            len: 0,
            tail: NIL,
        }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len as usize
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.head == NIL
    }

    #[inline(always)]
    pub fn push_back(&mut self, slots: &mut Slots, key: Key) {
        let tail = self.tail;
        slots[key].links[PAIR] = Links {
            prev: tail,
            next: NIL,
        };
        match slots.get_mut(tail) {
            Some(last) => last.links[PAIR].next = key,
            None => self.head = key,
        }
        self.tail = key;
        self.len += 1;
    }

    #[inline(always)]
    pub fn push_front(&mut self, slots: &mut Slots, key: Key) {
        let head = self.head;
        slots[key].links[PAIR].next = head;
        match slots.get_mut(head) {
            Some(first) => first.links[PAIR].prev = key,
            None => self.tail = key,
        }
        self.head = key;
        self.len += 1;
    }

    /// Unlinks the first slot, which the caller has already looked up.
    #[inline(always)]
    pub fn pop_front(&mut self, first: &Slot) {
        self.head = first.links[PAIR].next;
        if self.head == NIL {
            self.tail = NIL;
        }
        self.len -= 1;
    }

    #[inline(always)]
    pub fn remove(&mut self, slots: &mut Slots, key: Key) {
        if self.head == key {
            return self.pop_front(&slots[key]);
        }
        let Links { prev, next } = slots[key].links[PAIR];
        slots[prev].links[PAIR].next = next;
        match slots.get_mut(next) {
            Some(following) => following.links[PAIR].prev = prev,
            None => self.tail = prev,
        }
        self.len -= 1;
    }

    pub fn iter(self, slots: &Slots) -> impl Iterator<Item = Key> {
        let present = |key: Key| (key != NIL).then_some(key);
        iter::successors(present(self.head), move |&key| {
            present(slots[key].links[PAIR].next)
        })
    }
}
