//! The methods of runtimes and handles that start a task or a blocking job.
//!
//! A debug build copies a future onto the stack of each function that it passes through. So every
//! way to spawn begins by boxing one that `is_large`.

use runq_exec_core::seam::runtime::{is_large, spawn_job_on};

use super::handle::JoinHandle;
use super::unwinding::DropOnPanic;
use crate::runtime::context::Target;
use crate::runtime::state::{RuntimeState, Scheduler};
use crate::runtime::{Handle, LocalRuntime, Runtime};
use crate::search::after_spawn;

impl Handle {
    #[inline]
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        if const { is_large::<F>() } {
            spawn_task(self, Box::pin(future))
        } else {
            spawn_task(self, future)
        }
    }

    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, func: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        if const { is_large::<F>() } {
            spawn_job(self, Box::new(func) as Box<dyn FnOnce() -> R + Send>)
        } else {
            spawn_job(self, func)
        }
    }
}

impl Runtime {
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        self.handle().spawn(future)
    }

    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, func: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        self.handle().spawn_blocking(func)
    }
}

impl LocalRuntime {
    #[track_caller]
    pub fn spawn_local<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + 'static,
        F::Output: 'static,
    {
        if const { is_large::<F>() } {
            spawn_on_local_runtime(&self.0.state, DropOnPanic::new(Box::pin(future)))
        } else {
            spawn_on_local_runtime(&self.0.state, DropOnPanic::new(future))
        }
    }

    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, func: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        self.0.spawn_blocking(func)
    }
}

#[inline]
#[track_caller]
fn spawn_task<F>(handle: &Handle, future: F) -> JoinHandle<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
{
    let future = DropOnPanic::new(future);
    JoinHandle::of(match &handle.0 {
        Target::Native(native) => native.spawn(future),
        Target::Runtime(runtime) => match &runtime.scheduler {
            Scheduler::Workers(workers) => workers.spawn(future),
            Scheduler::Executor(executor) => {
                let task = executor.spawn(future);
                if runtime.has_worker_threads {
                    after_spawn();
                }
                task
            }
        },
    })
}

#[track_caller]
fn spawn_job<R: Send + 'static>(
    handle: &Handle,
    func: impl FnOnce() -> R + Send + 'static,
) -> JoinHandle<R> {
    JoinHandle::of(match &handle.0 {
        Target::Runtime(runtime) => match runtime.pool.spawn(func).inspect(|_| after_spawn()) {
            Ok(job) => job,
            Err(error) => panic!("OS can't spawn worker thread: {error}"),
        },
        Target::Native(native) => {
            let handle = handle.clone();
            let job = move || {
                let _entered = handle.enter();
                func()
            };
            spawn_job_on(native, Box::new(job))
        }
    })
}

#[track_caller]
pub(super) fn spawn_on_local_runtime<F: Future + 'static>(
    runtime: &RuntimeState,
    future: DropOnPanic<F>,
) -> JoinHandle<F::Output> {
    match &runtime.scheduler {
        Scheduler::Executor(executor) => JoinHandle::of(executor.spawn_local(future)),
        Scheduler::Workers(_) => unreachable!("a `LocalRuntime` has no worker threads"),
    }
}
