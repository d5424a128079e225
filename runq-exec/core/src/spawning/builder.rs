//! The options of a task.

use std::sync::Arc;

use crate::blocking::{job, spawn_without_executor};
use crate::executor::{current_queue, no_executor, spawn_in};
use crate::group::Group;
use crate::runq::{Unspawned, is_large};
use crate::task::JoinHandle;

/// Spawns a task with a name, for dumps and reports.
///
/// ```
/// use runq_exec::task;
///
/// runq_exec::block_on(async {
///     let indexer = task::Builder::new().name("indexer").spawn(async { task::name() });
///     assert_eq!(indexer.await.unwrap().as_deref(), Some("indexer"));
/// });
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Builder {
    name: Option<Arc<str>>,
}

impl Builder {
    /// The options of a task with no name.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the task. Names need not be unique.
    pub fn name(mut self, name: impl AsRef<str>) -> Self {
        self.name = Some(name.as_ref().into());
        self
    }

    /// Like [`spawn`](crate::spawn).
    ///
    /// # Panics
    /// If no executor is running or entered on this thread.
    #[track_caller]
    pub fn spawn<F: Future + 'static>(self, future: F) -> JoinHandle<F::Output> {
        let future = &mut Unspawned::Here(future);
        let Some(queue) = current_queue() else {
            no_executor("task::Builder::spawn")
        };
        spawn_in(queue, future, self.name)
    }

    /// Like [`Group::spawn`]. With [`Executor::root`](crate::Executor::root), this names a task of
    /// an executor that is not running.
    #[track_caller]
    pub fn spawn_in<F: Future + 'static>(self, group: &Group, future: F) -> JoinHandle<F::Output> {
        let future = &mut Unspawned::Here(future);
        spawn_in(group.queue.id(), future, self.name)
    }

    /// Like [`spawn_blocking`](crate::spawn_blocking). The name is that of the task that waits for
    /// `work`.
    ///
    /// # Panics
    /// If no executor is running or entered on this thread.
    #[track_caller]
    pub fn spawn_blocking<F, T>(self, work: F) -> JoinHandle<T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let Some(queue) = current_queue() else {
            return spawn_without_executor(Box::new(work), "task::Builder::spawn_blocking");
        };
        if const { is_large::<F>() || is_large::<T>() } {
            let job = job::submit_boxed(Box::new(work));
            spawn_in(queue, &mut Unspawned::Here(job), self.name)
        } else {
            spawn_in(queue, &mut Unspawned::Here(job::submit(work)), self.name)
        }
    }
}
