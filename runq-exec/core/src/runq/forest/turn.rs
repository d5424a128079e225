//! A turn as data: its size and what remains of it.

use std::time::Duration;

/// How long a group runs before its siblings of the same priority get their turns.
///
/// A turn also ends when the group has nothing ready.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Turn {
    /// This many polls, at any depth below the group.
    Polls(usize),
    /// This much real time inside polls, even on a manual clock. A poll is never interrupted: the
    /// group pays an overrun back out of its next turns, up to 1,024 of them, unless no sibling of
    /// its priority is waiting.
    Time(Duration),
    /// As many steps as the group has ready strips when the turn begins, like any
    /// [subordinate](crate::Runq::subordinate). A subgroup's whole turn is one step.
    Length,
}

/// Sixteen polls.
impl Default for Turn {
    fn default() -> Self {
        Self::Polls(16)
    }
}

/// Bounds the work of skipping turns after one very long poll.
const MAX_TURNS_OWED: i64 = 1024;

/// What a burst used up.
#[derive(Clone, Copy, Default)]
pub(in crate::runq) struct Charge {
    pub polls: u32,
    /// Whole strips of the queue that is charged. A subordinate's turn is one when it ends.
    pub steps: u32,
    /// Nanoseconds, if the burst was timed.
    pub nanos: i64,
    /// Whether every turn gives up its remainder and goes to the back.
    pub ends_turns: bool,
}

/// What a turn is counted in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::runq) enum Unit {
    Polls,
    Nanos,
    Steps,
}

pub(in crate::runq) struct TurnState {
    size: Turn,
    /// `unit` and `whole` are `size` worked out once, since each burst needs them at every level.
    unit: Unit,
    /// Unused for steps, which are counted when the turn begins.
    whole: i64,
    /// Negative time is a debt.
    left: i64,
    begun: bool,
}

impl Default for TurnState {
    fn default() -> Self {
        Self::new(Turn::Length)
    }
}

impl TurnState {
    pub fn new(size: Turn) -> Self {
        let (unit, whole) = match size {
            Turn::Polls(polls) => (Unit::Polls, i64::try_from(polls).unwrap_or(i64::MAX)),
            Turn::Time(slice) => (Unit::Nanos, nanos(slice)),
            Turn::Length => (Unit::Steps, 0),
        };
        Self {
            size,
            unit,
            whole,
            left: 0,
            begun: false,
        }
    }

    /// Ends the turn. A debt stays for as long as turns are measured in time.
    pub fn resize(&mut self, size: Turn) {
        let left = self.left;
        *self = Self::new(size);
        if self.unit == Unit::Nanos {
            self.left = left.clamp(self.deepest_debt(), 0);
        }
    }

    pub fn size(&self) -> Turn {
        self.size
    }

    #[inline(always)]
    pub fn unit(&self) -> Unit {
        self.unit
    }

    #[inline(always)]
    pub fn has_begun(&self) -> bool {
        self.begun
    }

    /// What remains of a turn that has begun.
    #[inline(always)]
    pub fn left(&self) -> i64 {
        self.left
    }

    /// Begins a turn of a queue with `len` ready strips. False if all of it goes to pay a debt,
    /// which is only owed if someone is `waiting`.
    #[inline(always)]
    pub fn begin(&mut self, len: usize, waiting: bool) -> bool {
        self.left = match self.unit {
            Unit::Nanos if waiting => self.left.min(0) + self.whole,
            Unit::Polls | Unit::Nanos => self.whole,
            Unit::Steps => len as i64,
        };
        self.begun = self.left > 0;
        self.begun
    }

    /// True if the turn goes on.
    #[inline(always)]
    pub fn charge(&mut self, charge: Charge) -> bool {
        if self.begun {
            self.left = match self.unit {
                Unit::Polls => match self.left - i64::from(charge.polls) {
                    left @ 0.. => left,
                    // The burst ran on into later turns, and this is what remains of the last.
                    beyond => beyond.rem_euclid(self.whole),
                },
                Unit::Steps => self.left - i64::from(charge.steps),
                Unit::Nanos => (self.left - charge.nanos).max(self.deepest_debt()),
            };
            self.begun = self.left > 0 && !charge.ends_turns;
        }
        self.begun
    }

    /// Gives up the remainder. A debt stays.
    #[inline(always)]
    pub fn end(&mut self) {
        self.begun = false;
    }

    fn deepest_debt(&self) -> i64 {
        self.whole.saturating_mul(-MAX_TURNS_OWED)
    }
}

pub(in crate::runq) fn nanos(time: Duration) -> i64 {
    i64::try_from(time.as_nanos()).unwrap_or(i64::MAX)
}
