//! A schedule, as the ways in which it departs from production's order.

use crate::rng::scramble;

/// The version of a token. Its methods, which are in `format_one`, say how runs differ between them.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Format {
    One,
    Two,
}

/// Names a task in every run of a test, by its parent and its place among that one's children.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct StableId(pub u64);

impl StableId {
    /// The test's own code, outside any poll.
    pub const OUTSIDE: Self = Self(0);

    /// Tokens depend on this function.
    pub(crate) fn child(self, ordinal: u32) -> Self {
        Self(scramble(
            scramble(self.0).wrapping_add(u64::from(ordinal) + 1),
        ))
    }
}

/// One of a task's polls, counted from 1, or the rest of a poll after a preemption.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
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
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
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

    pub(crate) fn topic(&self) -> Option<Topic> {
        match self {
            Self::Hold { .. } => None,
            Self::Answer { question, .. } => Some(question.topic),
        }
    }
}

/// A choice other than which task runs next.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Question {
    pub task: StableId,
    pub topic: Topic,
    /// How many on this topic the task has met before.
    pub ordinal: u32,
}

/// What a question is about. Tokens hold these numbers. A new topic leaves earlier tokens as they
/// were, as long as its answer 0 does what was done before it was asked.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Topic {
    SelectOrder = 0,
    JoinOrder = 1,
    ScopeChild = 2,
    EarlyStart = 3,
    TimerTie = 4,
    TimePasses = 5,
    SpuriousPoll = 6,
    NewWaker = 7,
    Cancel = 8,
    Choose = 9,
    Split = 10,
    Merge = 11,
    Latency = 12,
    Partition = 13,
    Crash = 14,
    Lose = 15,
    Repeat = 16,
    Reorder = 17,
    Budget = 18,
    Late = 19,
    JobRuns = 20,
    JobResult = 21,
    JobLasts = 22,
    FullBuffer = 23,
    ShortWrite = 24,
    LoseUnsent = 25,
    LateBytes = 26,
    BudgetOfCombinator = 27,
    WatchOrder = 28,
    Lookup = 29,
    Move = 30,
}

impl Topic {
    pub(crate) const ALL: [Self; 31] = [
        Self::SelectOrder,
        Self::JoinOrder,
        Self::ScopeChild,
        Self::EarlyStart,
        Self::TimerTie,
        Self::TimePasses,
        Self::SpuriousPoll,
        Self::NewWaker,
        Self::Cancel,
        Self::Choose,
        Self::Split,
        Self::Merge,
        Self::Latency,
        Self::Partition,
        Self::Crash,
        Self::Lose,
        Self::Repeat,
        Self::Reorder,
        Self::Budget,
        Self::Late,
        Self::JobRuns,
        Self::JobResult,
        Self::JobLasts,
        Self::FullBuffer,
        Self::ShortWrite,
        Self::LoseUnsent,
        Self::LateBytes,
        Self::BudgetOfCombinator,
        Self::WatchOrder,
        Self::Lookup,
        Self::Move,
    ];

    /// Whether any answer but 0 is a fault, which a random search causes sparingly.
    pub(crate) fn is_fault(self) -> bool {
        !matches!(
            self,
            Self::SelectOrder
                | Self::JoinOrder
                | Self::ScopeChild
                | Self::EarlyStart
                | Self::TimerTie
                | Self::Choose
                | Self::WatchOrder
        )
    }

    /// What `answer` does, as an order to the simulation about a task, "it".
    pub(crate) fn describe(self, answer: u32) -> String {
        match self {
            Self::SelectOrder => "have its `select!` poll another branch first".into(),
            Self::JoinOrder => "have its `join!` poll another branch first".into(),
            Self::ScopeChild => "have its `scope` poll another child first".into(),
            Self::EarlyStart => "start the pool's new tasks before the round has ended".into(),
            Self::TimerTie => "fire timers that are due together in another order".into(),
            Self::TimePasses => "let time pass to the next deadline, with tasks ready".into(),
            Self::SpuriousPoll => "poll it again although nothing has woken it".into(),
            Self::NewWaker => "give it a new waker".into(),
            Self::Cancel => "cancel its `cancellable` future".into(),
            Self::Choose => format!("have `sim::choose` give {answer}"),
            Self::Split => "split what it reads".into(),
            Self::Merge => "merge its write with the next".into(),
            Self::Latency => "delay a packet".into(),
            Self::Partition => "partition two hosts".into(),
            Self::Crash => "crash its host".into(),
            Self::Lose => "lose its datagram".into(),
            Self::Repeat => "repeat its datagram".into(),
            Self::Reorder => "reorder its datagram".into(),
            Self::Budget | Self::BudgetOfCombinator => {
                "have its budget run out, so that it yields".into()
            }
            Self::Late => "have it run late".into(),
            Self::JobRuns => "let its blocking job start, although it is cancelled".into(),
            Self::JobResult => "hand over its blocking job's result later".into(),
            Self::JobLasts => "let its blocking job last past the next deadline".into(),
            Self::FullBuffer => "have its write find the send buffer full".into(),
            Self::ShortWrite => "have its write take only part of the bytes".into(),
            Self::LoseUnsent => "lose the bytes that were unsent at a reset".into(),
            Self::WatchOrder => "have its `watch` receiver woken in another order".into(),
            Self::Lookup => "have its lookup of a name take a while".into(),
            Self::Move => "resume it on another worker thread".into(),
            Self::LateBytes => "delay bytes in flight".into(),
        }
    }
}

/// One value for each topic.
pub type PerTopic<T> = [T; Topic::ALL.len()];
