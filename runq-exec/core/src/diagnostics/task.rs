//! The description of one task.

use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use crate::runq::{Id, Leaf, StripView, TaskState, WaitNote};
use crate::time::Instant;

/// A task or strip at the moment of a [`Dump`](super::Dump). `Display` gives one line.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct TaskInfo {
    /// For a spawned task, the same as [`JoinHandle::id`](crate::JoinHandle::id).
    pub id: Id,
    /// How it came into its queue.
    pub kind: TaskKind,
    /// The name given to [`task::Builder`](crate::task::Builder).
    pub name: Option<Arc<str>>,
    /// The call that spawned it, if it is a spawned task.
    pub location: Option<&'static Location<'static>>,
    /// Where it is in its life.
    pub state: TaskState,
    /// For a blocked task, the first two of this crate's futures that were pending in its last
    /// poll. Other crates' channels and locks leave no entry.
    pub waiting_on: Vec<WaitingOn>,
}

/// How a task or strip came into its queue.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum TaskKind {
    /// By a `spawn`.
    Spawned,
    /// As the future of a `block_on`.
    BlockOn,
    /// As a bare [`Strip`](crate::Strip).
    Strip,
}

/// Something that a blocked task waits on.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum WaitingOn {
    /// A [tag](crate::tag). Tags need not be printable, so the wait is known by its place.
    #[non_exhaustive]
    Tag {
        /// The call that made the wait.
        location: &'static Location<'static>,
    },
    /// The end of another task, through its handle.
    Task(Id),
    /// The end of any task in a [`JoinSet`](crate::task::JoinSet).
    #[non_exhaustive]
    JoinSet {
        /// How many the set held.
        tasks: usize,
    },
    /// The end of every task in a group.
    #[non_exhaustive]
    Group {
        /// The call of [`Group::join`](crate::Group::join).
        location: &'static Location<'static>,
    },
    /// A sleep, timeout or interval.
    #[non_exhaustive]
    Timer {
        /// The time left on the executor's clock; zero if it is due.
        remaining: Duration,
    },
    /// A socket or other descriptor becoming readable.
    #[non_exhaustive]
    Readable {
        /// Its raw number.
        descriptor: i32,
    },
    /// A socket or other descriptor becoming writable.
    #[non_exhaustive]
    Writable {
        /// Its raw number.
        descriptor: i32,
    },
    /// A socket of the simulated network, which has no descriptor.
    #[non_exhaustive]
    SimulatedSocket {
        /// Whether it must become writable, rather than readable.
        writing: bool,
    },
}

impl TaskInfo {
    /// A strip as it was in the step that `leaf` was taken for. It may have ended since.
    pub(crate) fn running(leaf: &Leaf) -> Self {
        Self {
            id: leaf.id,
            kind: match (&leaf.task, leaf.is_main) {
                (Some(_), _) => TaskKind::Spawned,
                (None, true) => TaskKind::BlockOn,
                (None, false) => TaskKind::Strip,
            },
            name: leaf.name.clone(),
            location: leaf.task.as_ref().map(|task| task.location()),
            state: TaskState::Running,
            waiting_on: Vec::new(),
        }
    }

    pub(super) fn new(view: StripView, now: Instant) -> Self {
        let notes = view.waits.into_iter().flatten();
        Self {
            state: view.state,
            waiting_on: notes.map(|note| WaitingOn::new(note, now)).collect(),
            ..Self::running(&view.leaf)
        }
    }
}

impl WaitingOn {
    fn new(note: WaitNote, now: Instant) -> Self {
        match note {
            WaitNote::Tag(location) => Self::Tag { location },
            WaitNote::Task(id) => Self::Task(id),
            WaitNote::JoinSet(tasks) => Self::JoinSet { tasks },
            WaitNote::Group(location) => Self::Group { location },
            WaitNote::Timer(deadline) => Self::Timer {
                remaining: Instant::from_std(deadline).saturating_duration_since(now),
            },
            WaitNote::Io {
                descriptor,
                writing: true,
            } => Self::Writable { descriptor },
            WaitNote::Io {
                descriptor,
                writing: false,
            } => Self::Readable { descriptor },
            WaitNote::SimulatedSocket { writing } => Self::SimulatedSocket { writing },
        }
    }
}
