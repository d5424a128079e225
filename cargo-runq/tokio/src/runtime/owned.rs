//! The values that own a runtime, and shut it down when they are dropped.

use std::future::poll_fn;
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use runq_exec_core::seam::runtime::{MainOutput, is_large};

use super::context::Target;
use super::handle::{EnterGuard, Handle};
use super::metrics::RuntimeMetrics;
use super::options::Options;
use super::shared::Shared;
use crate::task::{DropOnPanic, JoinHandle};

pub struct Runtime {
    handle: Handle,
    shared: Arc<Shared>,
}

#[derive(Debug)]
pub struct LocalRuntime(Runtime, PhantomData<*mut u8>);

#[derive(Default, Debug)]
#[non_exhaustive]
pub struct LocalOptions {
    _not_send: PhantomData<*mut u8>,
}

impl Runtime {
    pub(super) fn start(options: Options, is_local: bool) -> io::Result<Self> {
        let shared = Shared::new(options, is_local)?;
        let handle = Handle(Target::Runtime(shared.clone()));
        let runtime = Self { handle, shared };
        runtime.shared.start_workers()?;
        Ok(runtime)
    }

    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        self.handle.spawn(future)
    }

    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, func: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        self.handle.spawn_blocking(func)
    }

    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        let mut future = pin!(future);
        let mut output = MainOutput::PENDING;
        let main = pin!(poll_fn(|cx| output.poll(future.as_mut(), cx)));
        self.shared.block_on(main, true);
        output.take()
    }

    pub fn enter(&self) -> EnterGuard<'_> {
        self.handle.enter()
    }

    pub fn shutdown_timeout(self, duration: Duration) {
        self.shared.shut_down(duration);
    }

    pub fn shutdown_background(self) {
        self.shutdown_timeout(Duration::ZERO);
    }

    pub fn metrics(&self) -> RuntimeMetrics {
        self.handle.metrics()
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        self.shared.shut_down(Duration::MAX);
    }
}

impl UnwindSafe for Runtime {}
impl RefUnwindSafe for Runtime {}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runtime")
            .field("handle", &self.handle)
            .finish_non_exhaustive()
    }
}

impl LocalRuntime {
    pub(super) fn of(runtime: Runtime) -> Self {
        Self(runtime, PhantomData)
    }

    pub fn handle(&self) -> &Handle {
        self.0.handle()
    }

    #[track_caller]
    pub fn spawn_local<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + 'static,
        F::Output: 'static,
    {
        let executor = self.0.shared.local_executor();
        let task = if const { is_large::<F>() } {
            executor.spawn_local(DropOnPanic::new(Box::pin(future)))
        } else {
            executor.spawn_local(DropOnPanic::new(future))
        };
        JoinHandle::of(task.expect("only this thread runs it"))
    }

    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, func: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        self.0.spawn_blocking(func)
    }

    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.0.block_on(future)
    }

    pub fn enter(&self) -> EnterGuard<'_> {
        self.0.enter()
    }

    pub fn shutdown_timeout(self, duration: Duration) {
        self.0.shutdown_timeout(duration);
    }

    pub fn shutdown_background(self) {
        self.0.shutdown_background();
    }

    pub fn metrics(&self) -> RuntimeMetrics {
        self.0.metrics()
    }
}
