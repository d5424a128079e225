//! What is known about one direction of a source, readable without a lock.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use mio::Interest;
use mio::event::Event;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Direction {
    Read,
    Write,
}

impl Direction {
    pub(super) const BOTH: [Self; 2] = [Self::Read, Self::Write];

    pub(super) fn interest(self) -> Interest {
        match self {
            Self::Read => Interest::READABLE,
            Self::Write => Interest::WRITABLE,
        }
    }
}

/// No operation has yet had to wait.
const UNTRIED: u32 = 1;
/// The poller has reported an event, and no operation has had to wait since.
const REPORTED: u32 = 2;
/// The poller has reported an end, an error or urgent data. Each can cut a transfer short and bring
/// no further event. Never cleared.
const IRREGULAR: u32 = 4;
/// The remaining bits count events.
const ONE_EVENT: u32 = 8;

pub(super) struct Readiness(AtomicU32);

/// The readiness at one moment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Snapshot(u32);

impl Snapshot {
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

impl Readiness {
    pub(super) fn new() -> Self {
        Self(AtomicU32::new(UNTRIED))
    }

    #[inline]
    pub(super) fn get(&self) -> Snapshot {
        Snapshot(self.0.load(Acquire))
    }

    /// Marks the direction as not ready, unless an event has come since `seen`.
    #[inline]
    pub(super) fn clear(&self, seen: Snapshot) {
        let cleared = seen.0 & !(UNTRIED | REPORTED);
        let _ = self.0.compare_exchange(seen.0, cleared, Relaxed, Relaxed);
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
        self.add_event(flags);
        true
    }

    /// Records a change that the poller may not report.
    pub(super) fn record_unreported(&self) {
        self.add_event(REPORTED | IRREGULAR);
    }

    fn add_event(&self, flags: u32) {
        let update = |old: u32| Some(old.wrapping_add(ONE_EVENT) | flags);
        let _ = self.0.fetch_update(Release, Relaxed, update);
    }
}
