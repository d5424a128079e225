//! What a task waits for on a descriptor, and what it finds.

use std::ops::BitOr;

/// The kinds of readiness to wait for. Join several with `|`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interest(Ready);

impl Interest {
    /// Data to read, or the end of it.
    pub const READABLE: Self = Self(Ready::READABLE.with(Ready::READ_CLOSED));
    /// Room to write, or a peer that takes no more.
    pub const WRITABLE: Self = Self(Ready::WRITABLE.with(Ready::WRITE_CLOSED));
    /// Urgent data, or the end of all data. Only Linux reports urgent data.
    pub const PRIORITY: Self = Self(Ready::PRIORITY.with(Ready::READ_CLOSED));
    /// A pending error.
    pub const ERROR: Self = Self(Ready::ERROR);

    pub(crate) fn of(direction: Direction) -> Self {
        match direction {
            Direction::Read => Self::READABLE,
            Direction::Write => Self::WRITABLE,
        }
    }

    /// The part of `ready` that it asks for.
    pub(crate) fn select(self, ready: Ready) -> Ready {
        Ready(self.0.0 & ready.0)
    }

    /// The directions in which its events come.
    pub(crate) fn directions(self) -> impl Iterator<Item = Direction> {
        let is_asked = move |direction: &Direction| !self.select(direction.kinds()).is_empty();
        Direction::BOTH.into_iter().filter(is_asked)
    }
}

impl BitOr for Interest {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// The kinds of readiness that were found. An operation can still give `WouldBlock`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ready(pub(super) u8);

impl Ready {
    /// Nothing is ready.
    pub const EMPTY: Self = Self(0);
    /// There is something to read.
    pub const READABLE: Self = Self(1);
    /// There is room to write.
    pub const WRITABLE: Self = Self(2);
    /// No more data will arrive.
    pub const READ_CLOSED: Self = Self(4);
    /// No more data can be written.
    pub const WRITE_CLOSED: Self = Self(8);
    /// There is urgent data.
    pub const PRIORITY: Self = Self(16);
    /// There is a pending error.
    pub const ERROR: Self = Self(32);

    /// Whether it has every kind that `other` has.
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether nothing is ready.
    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }

    /// Whether a read would find data or the end.
    pub fn is_readable(self) -> bool {
        !Interest::READABLE.select(self).is_empty()
    }

    /// Whether a write would find room or fail at once.
    pub fn is_writable(self) -> bool {
        !Interest::WRITABLE.select(self).is_empty()
    }

    pub(crate) fn only_if(self, condition: bool) -> Self {
        if condition { self } else { Self::EMPTY }
    }

    const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOr for Ready {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.with(other)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Direction {
    Read,
    Write,
}

impl Direction {
    pub(super) const BOTH: [Self; 2] = [Self::Read, Self::Write];

    pub(super) fn interest(self) -> mio::Interest {
        match self {
            Self::Read => mio::Interest::READABLE,
            Self::Write => mio::Interest::WRITABLE,
        }
    }

    /// The kinds of readiness that are recorded in this direction.
    pub(super) fn kinds(self) -> Ready {
        match self {
            Self::Read => Ready::READABLE | Ready::READ_CLOSED | Ready::PRIORITY | Ready::ERROR,
            Self::Write => Ready::WRITABLE | Ready::WRITE_CLOSED,
        }
    }
}
