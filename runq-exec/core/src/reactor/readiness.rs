//! What is known about one direction of a source, readable without a lock.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use mio::event::Event;

use super::interest::{Direction, Ready};

/// No operation has yet had to wait.
const UNTRIED: u32 = 1;
/// The poller has reported an event, and no operation has had to wait since.
const REPORTED: u32 = 2;
/// The poller has reported an end, an error or urgent data. Each can cut a transfer short and bring
/// no further event. Never cleared.
const IRREGULAR: u32 = 4;
/// The next bits are a `Ready`: the kinds that have been reported, and not used up since.
const KINDS_SHIFT: u32 = 3;
/// The remaining bits count events.
const ONE_EVENT: u32 = 1 << (KINDS_SHIFT + u8::BITS);

fn bits(kinds: Ready) -> u32 {
    u32::from(kinds.0) << KINDS_SHIFT
}

pub(super) struct Readiness(AtomicU32);

/// The readiness at one moment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Snapshot(u32);

impl Snapshot {
    pub(super) fn kinds(self) -> Ready {
        Ready((self.0 >> KINDS_SHIFT) as u8)
    }

    #[inline]
    pub(super) fn may_be_ready(self) -> bool {
        self.0 & (UNTRIED | REPORTED) != 0
    }

    #[inline]
    pub(super) fn was_reported(self) -> bool {
        self.0 & REPORTED != 0
    }

    #[inline]
    pub(super) fn is_irregular(self) -> bool {
        self.0 & IRREGULAR != 0
    }
}

impl Default for Readiness {
    fn default() -> Self {
        Self(AtomicU32::new(UNTRIED))
    }
}

impl Readiness {
    #[inline]
    pub(super) fn get(&self) -> Snapshot {
        Snapshot(self.0.load(Acquire))
    }

    /// Marks the direction as not ready, unless an event has come since `seen`.
    #[inline]
    pub(super) fn clear(&self, seen: Snapshot) {
        let cleared = seen.0 & !(UNTRIED | REPORTED | bits(Ready::READABLE | Ready::WRITABLE));
        let _ = self.0.compare_exchange(seen.0, cleared, Relaxed, Relaxed);
    }

    /// Forgets `kinds`, unless an event has come since `seen`. An end is never forgotten.
    pub(super) fn clear_kinds(&self, seen: Snapshot, kinds: Ready) {
        let passing = bits(kinds) & !bits(Ready::READ_CLOSED | Ready::WRITE_CLOSED);
        let update = |now: u32| ((now ^ seen.0) < ONE_EVENT).then_some(now & !passing);
        let _ = self.0.fetch_update(Relaxed, Relaxed, update);
    }

    /// Records `event` if it bears on `direction`, and says whether it does.
    pub(super) fn record(&self, direction: Direction, event: &Event) -> bool {
        let (ready, irregular) = match direction {
            Direction::Read => (
                event.is_readable(),
                event.is_read_closed() || event.is_priority(),
            ),
            Direction::Write => (event.is_writable(), event.is_write_closed()),
        };
        let flags = match (ready, irregular || event.is_error()) {
            (_, true) => REPORTED | IRREGULAR,
            (true, false) => REPORTED,
            (false, false) => return false,
        };
        let kinds = Ready::READABLE.only_if(event.is_readable())
            | Ready::WRITABLE.only_if(event.is_writable())
            | Ready::READ_CLOSED.only_if(event.is_read_closed())
            | Ready::WRITE_CLOSED.only_if(event.is_write_closed())
            | Ready::PRIORITY.only_if(event.is_priority())
            | Ready::ERROR.only_if(event.is_error());
        self.add_event(flags | (bits(kinds) & bits(direction.kinds())));
        true
    }

    /// Records a change that the poller may not report.
    pub(super) fn record_unreported(&self, direction: Direction) {
        let kind = bits(Ready::READABLE | Ready::WRITABLE) & bits(direction.kinds());
        self.add_event(REPORTED | IRREGULAR | kind);
    }

    /// Takes `kinds` to be ready, until an operation finds otherwise.
    #[cfg(feature = "runtime")]
    pub(super) fn assume(&self, direction: Direction, kinds: Ready) {
        self.add_event(bits(kinds) & bits(direction.kinds()));
    }

    fn add_event(&self, flags: u32) {
        let update = |old: u32| Some(old.wrapping_add(ONE_EVENT) | flags);
        let _ = self.0.fetch_update(Release, Relaxed, update);
    }
}
