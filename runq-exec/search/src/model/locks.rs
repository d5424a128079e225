//! Who stands between a task and the lock that it waits for.

use super::task::{Place, TaskIndex};

/// One task's wait for one lock, at the end of the final replay.
pub struct LockWait {
    pub kind: LockKind,
    pub own: Claim,
    /// The first few of those in its way, as far as they are known.
    pub others: Vec<(Standing, Claim)>,
    /// How many more there are.
    pub unlisted: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LockKind {
    Mutex,
    RwLock,
    Semaphore,
}

/// What a task has taken of a lock, or has asked for.
#[derive(Clone)]
pub struct Claim {
    pub task: TaskIndex,
    pub share: Share,
    /// Several, if the task has taken the lock in several places.
    pub places: Vec<Place>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Share {
    /// A mutex, or any lock in a way that is not known.
    Lock,
    Reading,
    Writing,
    Permits(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// It took the lock, and has not released it.
    Holds,
    /// The lock was handed to a future of its own, which has not been polled since.
    Granted,
    /// It began to wait earlier.
    Ahead,
}
