//! Why a run failed.

use std::collections::HashMap;
use std::time::Duration;

use super::memory::DataRace;
use super::process::Death;
use super::task::{Site, Task, TaskIndex};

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
    /// The run reached its step limit (`Sim::max_steps`).
    Livelock,
    /// Tasks were left alive, and leaks are forbidden (`Sim::forbid_leaks`).
    Leak,
    /// A blocking job outlasted the watchdog (`Sim::watchdog`).
    Stuck,
    /// The token to replay (`Sim::replay`) was malformed, so nothing ran.
    InvalidToken,
    /// Under `cargo runq test`, the process aborted, faulted, exited or ran out of memory.
    Crash,
    /// Under `cargo runq test --weak-memory`, nothing ordered two accesses to plain memory.
    DataRace,
}

pub enum Cause {
    Panic(TaskIndex, Caught),
    /// The test returned this.
    Error(String),
    Deadlock(Vec<LiveTask>),
    Livelock(Vec<LiveTask>),
    Leak(Vec<LiveTask>),
    /// A blocking job outlasted the watchdog.
    Stuck(TaskIndex, Duration),
    /// libtest failed a test that had not panicked.
    Rejected,
    Death(TaskIndex, Death),
    DataRace(DataRace),
}

/// A panic.
#[derive(Clone)]
pub struct Caught {
    pub message: String,
    /// `None` if the panic hook did not see it.
    pub site: Option<String>,
    /// Known in the final replay of a process.
    pub clocks: Option<Clocks>,
}

/// What the clocks that a test can read show, counted from the start of its run.
#[derive(Clone, Copy)]
pub struct Clocks {
    pub std: Duration,
    /// That of a tokio runtime, if just one is paused.
    pub paused: Option<Duration>,
}

/// A task that was alive when its run failed.
#[derive(Clone)]
pub struct LiveTask {
    pub task: TaskIndex,
    pub is_ready: bool,
    pub is_paused: bool,
    pub waits: Vec<Wait>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Wait {
    Tag(Site),
    Task(Option<TaskIndex>),
    JoinSet,
    Group(Site),
    Descriptor(i32),
    /// A simulated socket.
    Socket,
    /// Something else that the simulation of a process has, in words.
    Other(String),
    /// Its thread is blocked on a lock, a channel or the like.
    Futex,
    Timer,
    /// A timer that is set for where the clock never gets to.
    EndlessTimer,
}

/// Sorts `live` into tasks that were spawned on one line and wait for the same kind of thing.
pub(crate) fn like_tasks<'a>(tasks: &[Task], live: &'a [LiveTask]) -> Vec<Vec<&'a LiveTask>> {
    let kind_of = |wait: &Wait| match wait {
        Wait::Task(_) => Wait::Task(None),
        Wait::Descriptor(_) => Wait::Descriptor(0),
        other => other.clone(),
    };
    let (mut kinds, mut places) = (Vec::new(), HashMap::new());
    for task in live {
        let label = &tasks[task.task].label;
        let waits = task.waits.iter().filter(|_| !task.is_ready);
        let waits: Vec<Wait> = waits.map(kind_of).collect();
        let state = (task.is_ready, task.is_paused, waits);
        let likeness = (&label.spawned_at, label.is_main, state);
        let place = *places.entry(likeness).or_insert_with(|| {
            kinds.push(Vec::new());
            kinds.len() - 1
        });
        kinds[place].push(task);
    }
    kinds
}

impl Cause {
    pub(crate) fn kind(&self) -> FailureKind {
        match self {
            Self::Panic(..) => FailureKind::Panic,
            Self::Error(_) | Self::Rejected => FailureKind::Error,
            Self::Deadlock(_) => FailureKind::Deadlock,
            Self::Livelock(_) => FailureKind::Livelock,
            Self::Leak(_) => FailureKind::Leak,
            Self::Stuck(..) | Self::Death(_, Death::Stuck(_)) => FailureKind::Stuck,
            Self::Death(..) => FailureKind::Crash,
            Self::DataRace(_) => FailureKind::DataRace,
        }
    }

    /// Whether a watchdog ended the run, so that each replay would be slow and end at another step.
    pub fn is_overrun(&self) -> bool {
        matches!(
            self,
            Self::Stuck(..) | Self::Death(_, Death::Stuck(_) | Death::Memory(_))
        )
    }

    pub fn live_tasks(&self) -> &[LiveTask] {
        match self {
            Self::Deadlock(tasks) | Self::Livelock(tasks) | Self::Leak(tasks) => tasks,
            _ => &[],
        }
    }
}
