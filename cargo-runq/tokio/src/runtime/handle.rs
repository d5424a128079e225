//! Reaching a runtime from any thread.

use std::error::Error;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::pin;
use std::sync::{Arc, MutexGuard};
use std::{fmt, io};

use runq_exec_core::seam::runtime::{self as seam, MainOutput, is_large};

use super::SHUTTING_DOWN;
use super::context::{self, Entered, Role, Target};
use super::id::Id;
use super::metrics::RuntimeMetrics;
use super::shared::{Shared, refuse_nesting};
use super::workers::Driver;
use crate::task::{DropOnPanic, JoinHandle};

#[derive(Clone)]
pub struct Handle(pub(crate) Target);

#[must_use = "Creating and dropping a guard does nothing"]
pub struct EnterGuard<'a> {
    _entered: Entered,
    /// Makes it `Sync` and not `Send`.
    _handle: PhantomData<(&'a Handle, MutexGuard<'static, ()>)>,
}

#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RuntimeFlavor {
    CurrentThread,
    MultiThread,
}

#[derive(Debug)]
pub struct TryCurrentError {
    kind: Kind,
}

#[derive(Debug, PartialEq)]
enum Kind {
    NoContext,
    ThreadLocalDestroyed,
}

impl Handle {
    pub fn enter(&self) -> EnterGuard<'_> {
        let destroyed = TryCurrentError {
            kind: Kind::ThreadLocalDestroyed,
        };
        EnterGuard {
            _entered: Entered::new(self.0.clone()).unwrap_or_else(|_| panic!("{destroyed}")),
            _handle: PhantomData,
        }
    }

    #[track_caller]
    pub fn current() -> Self {
        match Self::try_current() {
            Ok(handle) => handle,
            Err(error) => panic!("{error}"),
        }
    }

    #[inline]
    pub fn try_current() -> Result<Self, TryCurrentError> {
        match context::current() {
            Ok(Some(target)) => Ok(Self(target)),
            Ok(None) => Err(TryCurrentError {
                kind: Kind::NoContext,
            }),
            Err(_) => Err(TryCurrentError {
                kind: Kind::ThreadLocalDestroyed,
            }),
        }
    }

    #[inline]
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        // A debug build copies the future onto the stack of each function that it passes.
        if const { is_large::<F>() } {
            self.spawn_as_it_is(Box::pin(future))
        } else {
            self.spawn_as_it_is(future)
        }
    }

    #[inline]
    #[track_caller]
    fn spawn_as_it_is<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let future = DropOnPanic::new(future);
        JoinHandle::of(match &self.0 {
            Target::Runtime(shared) => shared.spawn(future),
            Target::Native(handle) => handle.spawn(future),
        })
    }

    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, func: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        if const { is_large::<F>() } {
            self.spawn_blocking_as_it_is(Box::new(func) as Box<dyn FnOnce() -> R + Send>)
        } else {
            self.spawn_blocking_as_it_is(func)
        }
    }

    #[track_caller]
    fn spawn_blocking_as_it_is<R: Send + 'static>(
        &self,
        func: impl FnOnce() -> R + Send + 'static,
    ) -> JoinHandle<R> {
        JoinHandle::of(match &self.0 {
            Target::Runtime(shared) => match shared.pool.spawn(func) {
                Ok(job) => {
                    crate::search::after_spawn();
                    job
                }
                Err(error) => panic!("OS can't spawn worker thread: {error}"),
            },
            Target::Native(handle) => {
                let this = self.clone();
                let job = move || {
                    let _entered = this.enter();
                    func()
                };
                seam::spawn_job_on(handle, Box::new(job))
            }
        })
    }

    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        let mut future = pin!(future);
        let mut output = MainOutput::PENDING;
        let main = pin!(poll_fn(|cx| output.poll(future.as_mut(), cx)));
        match self.runtime() {
            Some(shared) => shared.block_on(main, false),
            None => self.block_on_native(main),
        }
        output.take()
    }

    #[track_caller]
    fn block_on_native(&self, future: impl Future<Output = ()>) {
        refuse_nesting();
        let _entered = self.enter();
        let role = Role {
            runtime: Id::NATIVE,
            worker: None,
            may_block_in_place: true,
        };
        context::with_role(Some(role), || runq_exec_core::block_on(future));
    }

    pub fn runtime_flavor(&self) -> RuntimeFlavor {
        match self.runtime().is_some_and(|it| it.options.is_multi_thread) {
            true => RuntimeFlavor::MultiThread,
            false => RuntimeFlavor::CurrentThread,
        }
    }

    pub fn id(&self) -> Id {
        self.runtime().map_or(Id::NATIVE, |it| it.id)
    }

    pub fn name(&self) -> Option<&str> {
        self.runtime()?.options.name.as_deref()
    }

    #[track_caller]
    pub fn metrics(&self) -> RuntimeMetrics {
        let shared = self.runtime().expect(
            "tokio's metrics need a tokio runtime, and this is an executor of runq-exec's own; \
             use its `stats`",
        );
        RuntimeMetrics::new(shared.clone())
    }

    #[inline]
    pub(crate) fn runtime(&self) -> Option<&Arc<Shared>> {
        match &self.0 {
            Target::Runtime(shared) => Some(shared),
            Target::Native(_) => None,
        }
    }
}

impl UnwindSafe for Handle {}
impl RefUnwindSafe for Handle {}
impl UnwindSafe for EnterGuard<'_> {}
impl RefUnwindSafe for EnterGuard<'_> {}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle")
            .field("id", &self.id())
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for EnterGuard<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EnterGuard").finish_non_exhaustive()
    }
}

impl TryCurrentError {
    pub fn is_missing_context(&self) -> bool {
        self.kind == Kind::NoContext
    }

    pub fn is_thread_local_destroyed(&self) -> bool {
        self.kind == Kind::ThreadLocalDestroyed
    }
}

impl fmt::Display for TryCurrentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.kind {
            Kind::NoContext => {
                "there is no reactor running, must be called from the context of a Tokio 1.x runtime"
            }
            Kind::ThreadLocalDestroyed => "The Tokio context thread-local variable has been destroyed.",
        })
    }
}

impl Error for TryCurrentError {}

/// The runtime on which a socket or its like was made.
#[derive(Clone, Debug)]
#[allow(dead_code, reason = "only some features have I/O")]
pub(crate) struct IoToken(Handle);

/// Panics as tokio does, outside a runtime or on one without I/O.
#[track_caller]
#[allow(dead_code, reason = "only some features have I/O")]
pub(crate) fn require_io() -> IoToken {
    let handle = Handle::current();
    assert!(
        handle.runtime().is_none_or(|it| it.options.has_io),
        "A Tokio 1.x context was found, but IO is disabled. Call `enable_io` on the runtime \
         builder to enable IO."
    );
    IoToken(handle)
}

#[allow(dead_code, reason = "only some features have I/O")]
impl IoToken {
    /// `None` on an executor of runq-exec's own.
    #[inline]
    pub(crate) fn id(&self) -> Option<Id> {
        self.0.runtime().map(|it| it.id)
    }

    #[inline]
    pub(crate) fn driver(&self) -> Option<&Driver> {
        self.0.runtime()?.driver()
    }

    /// Fails once the runtime has shut down.
    #[inline]
    pub(crate) fn check(&self) -> io::Result<()> {
        match self.0.runtime().is_some_and(|it| it.has_stopped()) {
            true => Err(io::Error::other(SHUTTING_DOWN)),
            false => Ok(()),
        }
    }
}

/// Panics outside a runtime, and fails if its blocking pool has shut down.
#[allow(dead_code, reason = "only some features have files")]
pub(crate) fn require_pool() -> io::Result<()> {
    match Handle::current().runtime().is_some_and(|it| it.is_closed()) {
        true => Err(io::Error::other("background task failed")),
        false => Ok(()),
    }
}

pub fn is_rt_shutdown_err(err: &io::Error) -> bool {
    let has_text = |inner: &(dyn Error + Send + Sync + 'static)| inner.to_string() == SHUTTING_DOWN;
    err.kind() == io::ErrorKind::Other && err.get_ref().is_some_and(has_text)
}
