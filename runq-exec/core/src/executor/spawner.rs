//! Spawning on the executor's own thread.

use std::panic::Location;
use std::sync::Arc;

use super::context;
use crate::runq::{self, QueueId, Runq, Unspawned};
use crate::task::JoinHandle;

/// Spawns `future` on the current executor, at the back of the calling task's own queue.
///
/// Neither the future nor its output need be `Send`.
///
/// ```
/// use std::rc::Rc;
///
/// # runq_exec::block_on(async {
/// let shared = Rc::new(21);
/// let task = runq_exec::spawn(async move { *shared * 2 });
/// assert_eq!(task.await.unwrap(), 42);
/// # });
/// ```
///
/// # Panics
/// If no executor is running or [entered](crate::Executor::enter) on this thread.
#[inline]
#[track_caller]
pub fn spawn<F: Future + 'static>(future: F) -> JoinHandle<F::Output> {
    spawn_current(&mut Unspawned::Here(future))
}

/// Like [`spawn`], for a function that was given the future.
#[inline(always)]
#[track_caller]
pub fn spawn_current<F: Future + 'static>(future: &mut Unspawned<F>) -> JoinHandle<F::Output> {
    let Some(queue) = context::current_queue() else {
        context::no_executor("spawn")
    };
    spawn_in(queue, future, None)
}

#[inline(always)]
#[track_caller]
pub(crate) fn spawn_in<F: Future + 'static>(
    queue: QueueId,
    future: &mut Unspawned<F>,
    name: Option<Arc<str>>,
) -> JoinHandle<F::Output> {
    JoinHandle::new(runq::spawn(queue, future, name, Location::caller()))
}

/// Spawns on an executor from its own thread. Made by [`Executor::spawner`](crate::Executor::spawner).
///
/// It does not keep the executor alive, so tasks may hold one.
///
/// ```
/// let executor = runq_exec::Executor::fair();
/// let spawner = executor.spawner();
/// let task = spawner.spawn(async { 7 });
/// assert_eq!(executor.block_on(task).unwrap(), 7);
/// ```
#[derive(Clone, Debug)]
pub struct Spawner {
    root: Runq,
}

impl Spawner {
    pub(super) fn new(root: Runq) -> Self {
        Self { root }
    }

    /// Adds `future` as a task at the back of the executor's root queue. If the executor has been
    /// dropped, so is the future, and the handle reports that it was cancelled.
    #[track_caller]
    pub fn spawn<F: Future + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        let future = &mut Unspawned::Here(future);
        spawn_in(self.root.id(), future, None)
    }
}

/// Implements the `futures` spawn traits for a type that spawns into one queue.
macro_rules! spawn_traits {
    ($type:ty, |$this:ident| $queue:expr) => {
        const _: () = {
            use futures_task::{FutureObj, LocalFutureObj, LocalSpawn, Spawn, SpawnError};

            impl LocalSpawn for $type {
                #[track_caller]
                fn spawn_local_obj(
                    &self,
                    future: LocalFutureObj<'static, ()>,
                ) -> Result<(), SpawnError> {
                    self.status_local()?;
                    self.spawn(future);
                    Ok(())
                }

                fn status_local(&self) -> Result<(), SpawnError> {
                    let $this = self;
                    if $queue.is_closed() {
                        Err(SpawnError::shutdown())
                    } else {
                        Ok(())
                    }
                }
            }

            impl Spawn for $type {
                #[track_caller]
                fn spawn_obj(&self, future: FutureObj<'static, ()>) -> Result<(), SpawnError> {
                    self.spawn_local_obj(future.into())
                }

                fn status(&self) -> Result<(), SpawnError> {
                    self.status_local()
                }
            }
        };
    };
}

pub(crate) use spawn_traits;

spawn_traits!(Spawner, |spawner| spawner.root);
