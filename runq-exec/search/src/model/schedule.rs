//! A schedule, as the ways in which it departs from production's order.

use super::topic::Topic;
use crate::rng::scramble;

/// The version of a token. Its methods, which are in `format_one`, say how runs differ between them.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Format {
    One,
    Two,
}

/// Names a task in every run of a test, by its parent and its place among that one's children.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct StableId(pub u64);

impl StableId {
    /// The test's own code, outside any poll.
    pub const OUTSIDE: Self = Self(0);

    /// Stands for `OUTSIDE` in a boot after the first, so that its tasks have ids of their own.
    pub fn of_boot(number: u32) -> Self {
        Self(number.into())
    }

    /// Tokens depend on this function.
    pub(crate) fn child(self, ordinal: u32) -> Self {
        Self(scramble(
            scramble(self.0).wrapping_add(u64::from(ordinal) + 1),
        ))
    }
}

/// One of a task's polls, counted from 1, or the rest of a poll after a preemption.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct PollId {
    pub task: StableId,
    pub number: u32,
}

impl PollId {
    /// Set in the number of the rest of a poll. The other bits name the atomic operation.
    pub const PREEMPTED: u32 = 1 << 31;

    pub fn is_preempted(self) -> bool {
        self.number & Self::PREEMPTED != 0
    }
}

/// One intervention that a reader can follow.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Deviation {
    /// `poll` waits while anything else can run, up to and including `until`. If it is the rest of
    /// a poll, this is a preemption.
    Hold { poll: PollId, until: Option<PollId> },
    /// `question` gets another answer than production's, which is 0.
    Answer { question: Question, answer: u32 },
}

impl Deviation {
    pub(crate) fn is_preemption(&self) -> bool {
        matches!(self, Self::Hold { poll, .. } if poll.is_preempted())
    }

    pub fn is_move(&self) -> bool {
        self.topic() == Some(Topic::Move)
    }

    pub fn is_stop(&self) -> bool {
        matches!(self.topic(), Some(Topic::Stop | Topic::StopAtEnd))
    }

    pub fn is_loss(&self) -> bool {
        matches!(self.topic(), Some(Topic::LoseData | Topic::LoseName))
    }

    pub fn topic(&self) -> Option<Topic> {
        match self {
            Self::Hold { .. } => None,
            Self::Answer { question, .. } => Some(question.topic),
        }
    }
}

/// A choice other than which task runs next.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Question {
    pub task: StableId,
    pub topic: Topic,
    /// How many on this topic the task has met before.
    pub ordinal: u32,
}
