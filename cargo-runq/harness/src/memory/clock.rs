//! Vector clocks.

/// A thread's place in a clock. One that has ended may pass it on.
pub type Slot = u16;
/// Counts one slot's releases and stores, from 1.
pub type Time = u32;

/// This place counts `SeqCst` operations, and holds the count at the latest such fence that is known.
pub const SEQ_CST: Slot = 0;

#[derive(Clone, Default)]
pub struct Clock(Vec<Time>);

impl Clock {
    #[inline]
    pub fn get(&self, slot: Slot) -> Time {
        self.0.get(usize::from(slot)).copied().unwrap_or(0)
    }

    #[inline]
    fn grow(&mut self, length: usize) {
        if self.0.len() < length {
            self.0.resize(length, 0);
        }
    }

    /// Like `clone_from`, which a derived `Clone` would have allocate.
    pub fn copy(&mut self, other: &Self) {
        self.0.clone_from(&other.0);
    }

    #[inline]
    pub fn set(&mut self, slot: Slot, time: Time) {
        self.grow(usize::from(slot) + 1);
        self.0[usize::from(slot)] = time;
    }

    #[inline]
    pub fn join(&mut self, other: &Self) {
        self.grow(other.0.len());
        (self.0.iter_mut().zip(&other.0)).for_each(|(own, other)| *own = (*own).max(*other));
    }

    #[inline]
    pub fn has_seen(&self, event: Event) -> bool {
        event.time <= self.get(event.slot)
    }
}

/// When a thread did something. The default is before all else.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Event {
    pub slot: Slot,
    pub time: Time,
}
