//! What happened in one run.

use std::backtrace::Backtrace;
use std::collections::BTreeMap;
use std::panic::Location;
use std::time::Duration;

use super::failure::FailureKind;
use super::panics::Caught;
use super::roster::{Task, TaskIndex};
use super::schedule::{Deviation, PollId, StableId};

#[derive(Default)]
pub(super) struct Record {
    pub tasks: Vec<Task>,
    pub steps: Vec<Step>,
    /// Those that took effect. Replaying them gives the same steps.
    pub deviations: Vec<Deviation>,
    /// For each deviation, the first and last step at which it did.
    pub spans: Vec<(usize, usize)>,
    /// Each comes after this many steps have begun. Only the final replay keeps notes.
    pub events: Vec<(usize, Event)>,
    /// Where some steps of the final replay cloned their wakers.
    pub backtraces: BTreeMap<usize, Vec<Backtrace>>,
    pub panics: Vec<(TaskIndex, Caught)>,
    pub choice_points: usize,
    /// The seed of `sim::random`, if anything drew from it.
    pub random_seed: Option<u64>,
    /// Whether another thread or a real descriptor woke a task.
    pub heard_outside_world: bool,
    /// Whether some choices were left to production, or some ready tasks out of them.
    pub was_curtailed: bool,
    pub elapsed: Duration,
    /// `None` if the run passed.
    pub cause: Option<Cause>,
}

#[derive(Clone, Copy)]
pub(super) struct Step {
    pub task: u32,
    pub poll: u32,
    pub ending: Ending,
}

/// How a poll ended.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Ending {
    /// The task waits for a wake.
    Blocked,
    /// The task is ready again.
    Yielded,
    /// The task completed, or was found aborted.
    Ended,
    /// The task panicked.
    Panicked,
}

pub(super) enum Event {
    /// The clock has moved to this time since the run began.
    Clock(Duration),
    Note(String),
    /// What a deviation did, in more detail than its topic gives.
    Detail(usize, String),
}

pub(super) enum Cause {
    Panic(TaskIndex, Caught),
    /// The test returned this.
    Error(String),
    Deadlock(Vec<Stranded>),
    Livelock(Vec<Stranded>),
    Leak(Vec<Stranded>),
    /// A blocking job outlasted the watchdog.
    Stuck(TaskIndex, Duration),
}

/// A task that was alive when its run failed.
pub(super) struct Stranded {
    pub task: TaskIndex,
    pub is_ready: bool,
    pub is_paused: bool,
    pub waits: Vec<Wait>,
}

pub(super) enum Wait {
    Tag(&'static Location<'static>),
    Task(Option<TaskIndex>),
    JoinSet,
    Group(&'static Location<'static>),
    Descriptor(i32),
    Socket,
    Timer,
}

impl Cause {
    pub fn kind(&self) -> FailureKind {
        match self {
            Self::Panic(..) => FailureKind::Panic,
            Self::Error(_) => FailureKind::Error,
            Self::Deadlock(_) => FailureKind::Deadlock,
            Self::Livelock(_) => FailureKind::Livelock,
            Self::Leak(_) => FailureKind::Leak,
            Self::Stuck(..) => FailureKind::Stuck,
        }
    }

    pub fn stranded(&self) -> &[Stranded] {
        match self {
            Self::Deadlock(tasks) | Self::Livelock(tasks) | Self::Leak(tasks) => tasks,
            Self::Panic(..) | Self::Error(_) | Self::Stuck(..) => &[],
        }
    }
}

impl Record {
    /// An empty one, in which a short run need not reallocate.
    pub fn with_room() -> Self {
        Self {
            steps: Vec::with_capacity(64),
            deviations: Vec::with_capacity(32),
            spans: Vec::with_capacity(32),
            ..Self::default()
        }
    }

    /// Whether both runs failed, and in the same way. A panic's message may hold values that differ
    /// between schedules, so its place counts instead.
    pub fn fails_like(&self, other: &Self) -> bool {
        match (&self.cause, &other.cause) {
            (Some(Cause::Panic(_, own)), Some(Cause::Panic(_, others))) => own.site == others.site,
            (Some(own), Some(others)) => own.kind() == others.kind(),
            _ => false,
        }
    }

    pub fn poll_at(&self, step: usize) -> PollId {
        let Step { task, poll, .. } = self.steps[step];
        PollId {
            task: self.tasks[task as usize].id,
            number: poll,
        }
    }

    /// The first step at which `replay` does not do what this run did.
    pub fn first_difference(&self, replay: &Self) -> Option<usize> {
        let common = self.steps.len().min(replay.steps.len());
        let differs = |&step: &usize| {
            self.poll_at(step) != replay.poll_at(step)
                || self.steps[step].ending != replay.steps[step].ending
        };
        let ends_otherwise = self.steps.len() != replay.steps.len() || !self.fails_like(replay);
        (0..common)
            .find(differs)
            .or(ends_otherwise.then_some(common))
    }

    pub fn index_of(&self, id: StableId) -> Option<TaskIndex> {
        self.tasks.iter().position(|task| task.id == id)
    }
}
