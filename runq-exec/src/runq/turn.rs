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
pub(super) struct Charge {
    pub polls: u32,
    /// Whole strips of the queue that is charged. A subordinate's turn is one when it ends.
    pub steps: u32,
    /// Nanoseconds, if the burst was timed.
    pub nanos: i64,
    /// Whether every turn gives up its remainder and goes to the back.
    pub ends_turns: bool,
}

pub(super) struct TurnState {
    size: Turn,
    /// In polls, steps or nanoseconds. Negative time is a debt.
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
        Self {
            size,
            left: 0,
            begun: false,
        }
    }

    /// Ends the turn. A debt stays for as long as turns are measured in time.
    pub fn resize(&mut self, size: Turn) {
        let left = match size {
            Turn::Time(slice) => self.left.clamp(deepest_debt(slice), 0),
            Turn::Polls(_) | Turn::Length => 0,
        };
        *self = Self {
            left,
            ..Self::new(size)
        };
    }

    #[inline(always)]
    pub fn size(&self) -> Turn {
        self.size
    }

    #[inline(always)]
    pub fn has_begun(&self) -> bool {
        self.begun
    }

    /// The polls or steps that remain.
    #[inline(always)]
    pub fn left(&self) -> u32 {
        u32::try_from(self.left).unwrap_or(u32::MAX)
    }

    /// Begins a turn of a queue with `len` ready strips. False if all of it goes to pay a debt,
    /// which is only owed if someone is `waiting`.
    #[inline(always)]
    pub fn begin(&mut self, len: usize, waiting: bool) -> bool {
        self.left = match self.size {
            Turn::Polls(polls) => count(polls),
            Turn::Length => len as i64,
            Turn::Time(slice) if waiting => self.left.min(0) + nanos(slice),
            Turn::Time(slice) => nanos(slice),
        };
        self.begun = self.left > 0;
        self.begun
    }

    /// True if the turn goes on.
    #[inline(always)]
    pub fn charge(&mut self, charge: Charge) -> bool {
        if self.begun {
            self.left = match self.size {
                Turn::Polls(size) => match self.left - i64::from(charge.polls) {
                    left @ 0.. => left,
                    // The burst ran on into later turns, and this is what remains of the last.
                    beyond => beyond.rem_euclid(count(size)),
                },
                Turn::Length => self.left - i64::from(charge.steps),
                Turn::Time(slice) => (self.left - charge.nanos).max(deepest_debt(slice)),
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
}

#[inline(always)]
fn count(polls: usize) -> i64 {
    i64::try_from(polls).unwrap_or(i64::MAX)
}

fn deepest_debt(slice: Duration) -> i64 {
    nanos(slice).saturating_mul(-MAX_TURNS_OWED)
}

pub(super) fn nanos(time: Duration) -> i64 {
    i64::try_from(time.as_nanos()).unwrap_or(i64::MAX)
}
