//! The table of one thread's strips, and the lists that are threaded through it.

use std::iter;
use std::mem::{self, ManuallyDrop};
use std::ops::{BitOr, Deref, DerefMut, Index, IndexMut};

use crate::runq::ids::{Generation, Key, MAX_SLOTS, QueueId};
use crate::runq::task::Task;

/// The end of a list. It is past the end of any table, so a bounds check also tests for it.
const NIL: Key = Key::MAX;

/// A table no longer than this keeps its free slots for reuse.
const KEPT_SLOTS: usize = 4096;

/// A strip's place in the scheduler. Its size counts against every blocked task.
pub(in crate::runq) struct Slot {
    /// A spawned task, except while it is polled. Other strips are in `Forest::bare_strips`.
    pub task: Option<Task>,
    links: [Links; 2],
    /// The queue that the strip belongs to; for a turn, the queue whose turn it is.
    pub queue: QueueId,
    pub generation: Generation,
    pub state: State,
    pub marks: Marks,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(in crate::runq) enum State {
    Blocked,
    Ready,
    Running,
    /// Killed, and waiting to be dropped by whoever holds its key.
    Killed,
    /// Stands for a subordinate queue, which knows whether it is ready.
    Turn,
    Free,
}

/// What has happened to a slot since its last step began.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(in crate::runq) struct Marks(u8);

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
    pub const KEPT_IN_FRONT: Self = Self(32);
    /// Has yet to take its first step.
    pub const UNSTARTED: Self = Self(64);
    pub const ALL_BUT_NOTED: Self = Self(!Self::NOTED.0);

    #[inline(always)]
    pub fn with_yield(self, yielded: bool) -> Self {
        Self(self.0 | u8::from(yielded))
    }

    pub fn without(self, others: Self) -> Self {
        Self(self.0 & !others.0)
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

pub(in crate::runq) struct Slots {
    slots: Vec<Slot>,
    /// The first free slot. They are doubly linked, so that `trim` can take any of them out.
    free: Key,
}

impl Slots {
    pub const fn new() -> Self {
        Self {
            slots: Vec::new(),
            free: NIL,
        }
    }

    #[inline(always)]
    pub fn get_mut(&mut self, key: Key) -> Option<&mut Slot> {
        self.slots.get_mut(key as usize)
    }

    #[inline(always)]
    pub fn insert(&mut self, queue: QueueId, generation: Generation, state: State) -> Key {
        self.occupy(queue, generation, state).0
    }

    #[inline(always)]
    pub fn insert_task(&mut self, queue: QueueId, task: Task) -> Key {
        // Forgotten if the table is full: its destructor must not run inside the forest's borrow.
        let task = ManuallyDrop::new(task);
        let (key, slot) = self.occupy(queue, task.id().generation(), State::Ready);
        task.place(key);
        mem::forget(slot.task.replace(ManuallyDrop::into_inner(task)));
        key
    }

    #[inline(always)]
    fn occupy(&mut self, queue: QueueId, generation: Generation, state: State) -> (Key, &mut Slot) {
        if self.free as usize >= self.slots.len() {
            self.grow(queue);
        }
        let key = self.free;
        let slot = &mut self.slots[key as usize];
        self.free = slot.links[0].next;
        (slot.queue, slot.generation) = (queue, generation);
        (slot.state, slot.marks) = (state, Marks::UNSTARTED);
        (key, slot)
    }

    #[cold]
    fn grow(&mut self, queue: QueueId) {
        let key = self.slots.len();
        assert!(
            key < MAX_SLOTS,
            "a thread cannot have more than {MAX_SLOTS} strips and tasks"
        );
        let links = [Links {
            prev: NIL,
            next: NIL,
        }; 2];
        let (state, marks) = (State::Free, Marks::NONE);
        self.slots.push(Slot {
            task: None,
            links,
            queue,
            generation: 0,
            state,
            marks,
        });
        self.free = key as Key;
    }

    /// Frees a slot that is on no list and holds no task. True if `trim` can now shrink the table.
    #[inline(always)]
    pub fn remove(&mut self, key: Key) -> bool {
        let next = mem::replace(&mut self.free, key);
        let slot = &mut self.slots[key as usize];
        (slot.state, slot.links[0].next) = (State::Free, next);
        if let Some(following) = self.slots.get_mut(next as usize) {
            following.links[0].prev = key;
        }
        key as usize >= KEPT_SLOTS && key as usize + 1 == self.slots.len()
    }

    /// Gives back the free slots at the end. Keys are in wakers, so no slot can move.
    pub fn trim(&mut self) {
        // Only the head matters here.
        let mut free = ReadyList {
            head: self.free,
            len: u32::MAX,
            tail: NIL,
        };
        while self.len() > KEPT_SLOTS && self.slots[self.len() - 1].state == State::Free {
            let last = (self.len() - 1) as Key;
            free.remove(self, last);
            self.slots.pop();
        }
        self.free = free.head;
        if self.slots.capacity() > 4 * self.len() {
            self.slots.shrink_to(2 * self.len());
        }
    }
}

impl Deref for Slots {
    type Target = [Slot];

    #[inline(always)]
    fn deref(&self) -> &[Slot] {
        &self.slots
    }
}

impl DerefMut for Slots {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Slot] {
        &mut self.slots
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
pub(in crate::runq) type ReadyList = List<0>;
/// Slots that belong to one queue, whatever their state, oldest first.
pub(in crate::runq) type MemberList = List<1>;

/// A doubly linked list through one of the slots' two pairs of links.
#[derive(Clone, Copy)]
pub(in crate::runq) struct List<const PAIR: usize> {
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
    pub fn push_back(&mut self, slots: &mut [Slot], key: Key) {
        let tail = self.tail;
        slots[key as usize].links[PAIR] = Links {
            prev: tail,
            next: NIL,
        };
        match slots.get_mut(tail as usize) {
            Some(last) => last.links[PAIR].next = key,
            None => self.head = key,
        }
        self.tail = key;
        self.len += 1;
    }

    #[inline(always)]
    pub fn push_front(&mut self, slots: &mut [Slot], key: Key) {
        let head = self.head;
        slots[key as usize].links[PAIR].next = head;
        match slots.get_mut(head as usize) {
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
    pub fn remove(&mut self, slots: &mut [Slot], key: Key) {
        if self.head == key {
            return self.pop_front(&slots[key as usize]);
        }
        let Links { prev, next } = slots[key as usize].links[PAIR];
        slots[prev as usize].links[PAIR].next = next;
        match slots.get_mut(next as usize) {
            Some(following) => following.links[PAIR].prev = prev,
            None => self.tail = prev,
        }
        self.len -= 1;
    }

    pub fn iter(self, slots: &[Slot]) -> impl Iterator<Item = Key> {
        let present = |key: Key| (key != NIL).then_some(key);
        iter::successors(present(self.head), move |&key| {
            present(slots[key as usize].links[PAIR].next)
        })
    }
}
