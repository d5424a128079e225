//! The values that own a runtime, and shut it down when they are dropped.

use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use runq_exec_core::seam::runtime::MainOutput;

use super::context::Target;
use super::handle::{EnterGuard, Handle};
use super::metrics::RuntimeMetrics;
use super::options::Options;
use super::shutdown::shut_down;
use super::state::RuntimeState;
use super::{block_on, start, worker_threads};

pub struct Runtime {
    handle: Handle,
    pub(crate) state: Arc<RuntimeState>,
}

#[derive(Debug)]
pub struct LocalRuntime(pub(crate) Runtime, pub(super) PhantomData<*mut u8>);

#[derive(Default, Debug)]
#[non_exhaustive]
pub struct LocalOptions {
    _not_send: PhantomData<*mut u8>,
}

impl Runtime {
    pub(super) fn start(options: Options, is_local: bool) -> io::Result<Self> {
        let state = start::new_runtime(options, is_local)?;
        let handle = Handle(Target::Runtime(state.clone()));
        let runtime = Self { handle, state };
        worker_threads::start_all(&runtime.state)?;
        Ok(runtime)
    }

    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        let mut future = pin!(future);
        let mut output = MainOutput::PENDING;
        block_on::on_runtime(&self.state, &mut |cx| output.poll(future.as_mut(), cx));
        output.take()
    }

    pub fn enter(&self) -> EnterGuard<'_> {
        self.handle.enter()
    }

    pub fn shutdown_timeout(self, duration: Duration) {
        shut_down(&self.state, duration);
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
        shut_down(&self.state, Duration::MAX);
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
    pub fn handle(&self) -> &Handle {
        self.0.handle()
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
