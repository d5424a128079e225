//! Why a run failed.

use std::time::Duration;

use super::task::{Site, TaskIndex};

/// Why a simulation failed.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum FailureKind {
    /// The test panicked, or a task did and nobody received its `JoinError`.
    Panic,
    /// The test returned an error.
    Error,
    /// Every task was blocked, and no timer was set.
    Deadlock,
    /// The run reached its [step limit](crate::sim::Sim::max_steps).
    Livelock,
    /// Tasks were left alive, and [leaks are forbidden](crate::sim::Sim::forbid_leaks).
    Leak,
    /// A blocking job outlasted the [watchdog](crate::sim::Sim::watchdog).
    Stuck,
    /// The token to [replay](crate::sim::Sim::replay) was malformed, so nothing ran.
    InvalidToken,
}

#[cfg_attr(feature = "internals", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Cause {
    Panic(TaskIndex, Caught),
    /// The test returned this.
    Error(String),
    Deadlock(Vec<LiveTask>),
    Livelock(Vec<LiveTask>),
    Leak(Vec<LiveTask>),
    /// A blocking job outlasted the watchdog.
    Stuck(TaskIndex, Duration),
}

/// A panic.
#[derive(Clone)]
#[cfg_attr(feature = "internals", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Caught {
    pub message: String,
    /// `None` if the panic hook did not see it.
    pub site: Option<String>,
}

/// A task that was alive when its run failed.
#[cfg_attr(feature = "internals", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct LiveTask {
    pub task: TaskIndex,
    pub is_ready: bool,
    pub is_paused: bool,
    pub waits: Vec<Wait>,
}

#[cfg_attr(feature = "internals", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Wait {
    Tag(Site),
    Task(Option<TaskIndex>),
    JoinSet,
    Group(Site),
    Descriptor(i32),
    /// A simulated socket.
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

    pub fn live_tasks(&self) -> &[LiveTask] {
        match self {
            Self::Deadlock(tasks) | Self::Livelock(tasks) | Self::Leak(tasks) => tasks,
            Self::Panic(..) | Self::Error(_) | Self::Stuck(..) => &[],
        }
    }
}
