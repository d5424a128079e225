//! The names of things: a slot's key, a queue's index, a waker's word and a task's id.

use std::fmt;
use std::num::NonZeroU64;

/// The index of a slot in its thread's table.
pub type Key = u32;

/// The index of a queue in its thread's forest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct QueueId(pub(super) u32);

/// The number of a thread that has queues, from 1. A thread that exits hands its number on.
pub(crate) type Owner = u16;

/// Tells the successive occupants of a slot apart. Zero matches any of them.
pub(super) type Generation = u16;

const WIDE: bool = usize::BITS >= 64;
const KEY_BITS: u32 = if WIDE { 32 } else { 22 };
const GENERATION_BITS: u32 = if WIDE { 16 } else { 0 };
const OWNER_SHIFT: u32 = KEY_BITS + GENERATION_BITS;
const GENERATION_MASK: usize = (1 << GENERATION_BITS) - 1;

/// Slots on one thread. The all-ones key is never used.
pub(super) const MAX_SLOTS: usize = (1 << KEY_BITS) - 1;
/// Threads that may have queues at one time.
pub(super) const MAX_OWNERS: Owner = if WIDE { Owner::MAX } else { 1023 };

/// All that a waker holds: owner, generation and key. It keeps nothing alive.
///
/// A word that outlives its task can come to name a later one. That costs a spurious poll, which
/// futures must tolerate, and never loses a wake. A 32-bit word has no room for the generation.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Word(pub usize);

impl Word {
    /// Names no slot on any thread.
    pub(super) const NONE: Self = Self(MAX_SLOTS);
    /// Names none either, and stands for a task that is polled outside the queues.
    #[cfg(feature = "runtime")]
    pub(super) const SLOTLESS: Self = Self(1 << OWNER_SHIFT | MAX_SLOTS);

    #[inline(always)]
    pub(super) fn new(owner: Owner, generation: Generation, key: Key) -> Self {
        let generation = usize::from(generation) & GENERATION_MASK;
        Self(usize::from(owner) << OWNER_SHIFT | generation << KEY_BITS | key as usize)
    }

    /// Names whatever is in the slot.
    pub(super) fn any_occupant(owner: Owner, key: Key) -> Self {
        Self::new(owner, 0, key)
    }

    #[inline(always)]
    pub(super) fn owner(self) -> Owner {
        (self.0 >> OWNER_SHIFT) as Owner
    }

    #[inline(always)]
    pub(super) fn key(self) -> Key {
        (self.0 & MAX_SLOTS) as Key
    }

    #[inline(always)]
    pub(super) fn matches(self, generation: Generation) -> bool {
        let own = (self.0 >> KEY_BITS & GENERATION_MASK) as Generation;
        own == generation || own == 0
    }
}

const SERIAL_BITS: u32 = 48;

/// Identifies a task. No two tasks of a process have the same id.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(NonZeroU64);

impl Id {
    #[inline]
    pub(super) fn new(owner: Owner, serial: u64) -> Self {
        Self(NonZeroU64::new(u64::from(owner) << SERIAL_BITS | serial).unwrap_or(NonZeroU64::MAX))
    }

    pub(super) fn owner(self) -> Owner {
        (self.0.get() >> SERIAL_BITS) as Owner
    }

    /// Small on the first thread to run tasks.
    #[cfg(feature = "runtime")]
    pub(crate) fn number(self) -> u64 {
        self.0.get() - (1 << SERIAL_BITS)
    }

    /// Counts the ids of one thread.
    pub(crate) fn serial(self) -> u64 {
        self.0.get() & ((1 << SERIAL_BITS) - 1)
    }

    #[inline]
    pub(super) fn generation(self) -> Generation {
        (self.0.get() as Generation).max(1)
    }
}

/// A serial number, after the number of its thread if that is not the first to run tasks.
impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let serial = self.serial();
        match self.owner() {
            1 => write!(f, "{serial}"),
            owner => write!(f, "{owner}.{serial}"),
        }
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Id({self})")
    }
}
