//! Reaching an executor from other threads.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use futures_task::{FutureObj, Spawn, SpawnError};

use super::core::Core;
use super::remote::Remote;
use super::{context, spawner};
use crate::diagnostics::{Dump, request_dump};
use crate::runq;
use crate::task::JoinHandle;

/// Spawns on an executor from any thread. It does not keep the executor alive.
///
/// ```
/// let executor = runq_exec::Executor::fair();
/// let handle = executor.handle();
/// let task = std::thread::spawn(move || handle.spawn(async { 6 * 7 })).join().unwrap();
/// assert_eq!(executor.block_on(task).unwrap(), 42);
/// ```
#[derive(Clone)]
pub struct Handle {
    remote: Arc<Remote>,
}

impl Handle {
    pub(super) fn of_root(core: &Core) -> Self {
        Self {
            remote: core.remote().clone(),
        }
    }

    /// The handle of the executor that is running or entered on this thread.
    ///
    /// # Panics
    /// If there is none.
    #[track_caller]
    pub fn current() -> Self {
        let Some(handle) = Self::try_current() else {
            context::no_executor("Handle::current")
        };
        handle
    }

    /// The handle of the executor that is running or entered on this thread, if there is one.
    pub fn try_current() -> Option<Self> {
        context::current().map(|core| Self::of_root(&core))
    }

    /// Adds `future` as a task at the back of the executor's root queue. If the executor has been
    /// dropped, so is the future, and the handle reports that it was cancelled.
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        self.try_spawn(future).0
    }

    /// Asks for the executor's [dump](crate::Executor::dump). Gives `None` if the executor is
    /// dropped first.
    ///
    /// The request is sent at once, and is not a task: a running executor answers within 64 polls,
    /// whatever its priorities. One that is not running, or is stuck in a poll, answers when it
    /// goes on. Dropping the future withdraws the request.
    ///
    /// ```
    /// let executor = runq_exec::Executor::fair();
    /// let handle = executor.handle();
    /// let asker = executor.spawn(async {
    ///     runq_exec::spawn_blocking(move || runq_exec::block_on(handle.dump())).await
    /// });
    /// let id = asker.id();
    /// let dump = executor.block_on(asker).unwrap().unwrap().expect("the executor is alive");
    /// assert!(dump.task(id).is_some());
    /// ```
    #[track_caller]
    pub fn dump(&self) -> impl Future<Output = Option<Dump>> + Send + use<> {
        let (request, answer) = request_dump();
        drop(
            self.remote
                .send(request, |arrivals| &mut arrivals.dump_requests),
        );
        answer
    }

    /// Also says whether the executor took the task.
    #[track_caller]
    fn try_spawn<F>(&self, future: F) -> (JoinHandle<F::Output>, bool)
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let remote = &*self.remote;
        if runq::owns(remote.inbox) && remote.is_open() {
            return (spawner::spawn_in(remote.root, future, None), true);
        }
        let (task, claim) =
            runq::new_send_task(future, remote.inbox.issue_id(), Location::caller());
        let sent = remote.send(task, |arrivals| &mut arrivals.tasks);
        (JoinHandle::new(claim), sent.is_ok())
    }
}

impl Spawn for Handle {
    #[track_caller]
    fn spawn_obj(&self, future: FutureObj<'static, ()>) -> Result<(), SpawnError> {
        let (_detached, accepted) = self.try_spawn(future);
        if accepted {
            Ok(())
        } else {
            Err(SpawnError::shutdown())
        }
    }

    fn status(&self) -> Result<(), SpawnError> {
        if self.remote.is_open() {
            Ok(())
        } else {
            Err(SpawnError::shutdown())
        }
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle")
            .field("open", &self.remote.is_open())
            .finish()
    }
}
