//! The right to cancel a task, without the right to its output.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};

use crate::runq::TaskRef;
use crate::runq::{self, Id};

/// Cancels a task from any thread. Dropping it does nothing to the task.
///
/// It is `Send` and `Sync` whatever the task is. It keeps the task's allocation, but neither its
/// future nor its output. A task can have 2<sup>24</sup> handles at a time; making more panics.
///
/// ```
/// runq_exec::block_on(async {
///     let task = runq_exec::spawn(std::future::pending::<()>());
///     let stop = task.abort_handle();
///     std::thread::spawn(move || stop.abort());
///     assert!(task.await.unwrap_err().is_cancelled());
/// });
/// ```
#[derive(Clone)]
pub struct AbortHandle(TaskRef);

impl AbortHandle {
    pub(crate) fn new(task: TaskRef) -> Self {
        Self(task)
    }

    /// Cancels the task, as [`JoinHandle::abort`](super::JoinHandle::abort) does.
    pub fn abort(&self) {
        runq::abort(&self.0);
    }

    /// Whether the task has ended, in any way, and its future has been dropped.
    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }

    /// The id of the task.
    pub fn id(&self) -> Id {
        self.0.id()
    }
}

impl UnwindSafe for AbortHandle {}
impl RefUnwindSafe for AbortHandle {}

impl fmt::Debug for AbortHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AbortHandle")
            .field("id", &self.id())
            .field("finished", &self.is_finished())
            .finish()
    }
}
