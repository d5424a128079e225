//! Reaching an executor from other threads.

use std::any::Any;
use std::fmt;
use std::panic::Location;
use std::rc::Rc;
use std::sync::Arc;

use futures_task::{FutureObj, Spawn, SpawnError};

use super::context;
use super::core::Core;
use super::remote::{GroupRef, Remote};
use crate::diagnostics::{Dump, request_dump};
use crate::runq::{self, Runq, Unspawned};
use crate::task::JoinHandle;

/// Spawns on an executor from any thread. It does not keep the executor alive.
///
/// Its tasks join the root, unless it belongs to a group: see [`Group::handle`](crate::Group::handle).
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
    /// `None` for the root.
    group: Option<Arc<GroupRef>>,
}

impl Handle {
    pub(super) fn of_root(core: &Core) -> Self {
        Self {
            remote: core.remote().clone(),
            group: None,
        }
    }

    pub(crate) fn of_group(queue: &Runq) -> Self {
        let Some(core) = core_of(queue) else {
            // The executor is gone, so the queue is closed, and so is this.
            return Self {
                remote: Arc::new(Remote::new(queue)),
                group: None,
            };
        };
        let group = (!queue.is_root()).then(|| core.groups.hold(core.remote(), queue));
        Self {
            group,
            ..Self::of_root(&core)
        }
    }

    /// The handle of `queue`'s group, which [`current`](Self::current) gives in it and below it.
    pub(crate) fn default_below(queue: &Runq) -> Self {
        let handle = Self::of_group(queue);
        if let (Some(core), Some(group)) = (core_of(queue), &handle.group) {
            core.groups.add_default(group.clone());
        }
        handle
    }

    /// For a result of `default_below`: whether the handles of its group and subgroups cancel what
    /// they spawn. Set it before killing the group, so that no spawn slips in between.
    pub(crate) fn set_refusing(&self, refusing: bool) {
        if let Some(group) = &self.group {
            group.set_refusing(refusing);
        }
    }

    /// The handle of the executor that is running or entered on this thread.
    ///
    /// It spawns at the root, whatever the caller's group. On a simulated host, it belongs to that
    /// host's group instead, and cancels what it spawns while the host is down.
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
        let core = context::current()?;
        let group = context::current_queue().and_then(|queue| core.groups.default_for(queue));
        Some(Self {
            group,
            ..Self::of_root(&core)
        })
    }

    /// Adds `future` as a task at the back of the handle's group, or of the root. If the executor
    /// has been dropped, or the group's simulated host is down, the future is dropped at once and
    /// the `JoinHandle` reports that it was cancelled. That drop happens inside this call, so do not
    /// hold a lock that the future's destructor takes.
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        self.try_spawn(&mut Unspawned::Here(future)).0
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
                .send(request, None, |arrivals| &mut arrivals.dump_requests),
        );
        answer
    }

    /// Also says whether the executor took the task.
    #[track_caller]
    pub(crate) fn try_spawn<F>(&self, future: &mut Unspawned<F>) -> (JoinHandle<F::Output>, bool)
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let (remote, group) = (&*self.remote, self.group.as_deref());
        if runq::owns(remote.inbox) && remote.accepts(group) {
            let queue = group.map_or(remote.root, |group| group.queue);
            let claim = runq::spawn_send(queue, future, Location::caller());
            return (JoinHandle::new(claim), true);
        }
        let (task, claim) =
            runq::new_send_task(future, remote.inbox.issue_id(), Location::caller());
        let sent = remote.send((task, self.group.clone()), group, |arrivals| {
            &mut arrivals.tasks
        });
        (JoinHandle::new(claim), sent.is_ok())
    }
}

#[cfg(feature = "runtime")]
impl Handle {
    pub(crate) fn inbox(&self) -> &'static runq::Inbox {
        self.remote.inbox
    }

    pub(crate) fn is_of_group(&self) -> bool {
        self.group.is_some()
    }

    /// The tasks that other threads have sent, and the executor has yet to take in.
    pub(crate) fn tasks_in_transit(&self) -> usize {
        self.remote.tasks_in_transit()
    }
}

fn core_of(queue: &Runq) -> Option<Rc<Core>> {
    let executor: Rc<dyn Any> = queue.executor()?;
    executor.downcast().ok()
}

impl Spawn for Handle {
    #[track_caller]
    fn spawn_obj(&self, future: FutureObj<'static, ()>) -> Result<(), SpawnError> {
        let (_detached, accepted) = self.try_spawn(&mut Unspawned::Here(future));
        if accepted {
            Ok(())
        } else {
            Err(SpawnError::shutdown())
        }
    }

    fn status(&self) -> Result<(), SpawnError> {
        if self.remote.accepts(self.group.as_deref()) {
            Ok(())
        } else {
            Err(SpawnError::shutdown())
        }
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle")
            .field("open", &self.remote.accepts(self.group.as_deref()))
            .finish()
    }
}
