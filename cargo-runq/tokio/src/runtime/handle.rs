//! Reaching a runtime from any thread.

use std::error::Error;
use std::fmt;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::pin;
use std::sync::{Arc, MutexGuard};

use runq_exec_core::seam::runtime::MainOutput;

use super::block_on::{self, Main};
use super::context::{self, Entered, Role, Target};
use super::id::Id;
use super::metrics::RuntimeMetrics;
use super::state::RuntimeState;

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
        let kind = Kind::ThreadLocalDestroyed;
        let entered = Entered::new(self.0.clone());
        EnterGuard {
            _entered: entered.unwrap_or_else(|_| panic!("{}", TryCurrentError { kind })),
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
        let kind = match context::current() {
            Ok(Some(target)) => return Ok(Self(target)),
            Ok(None) => Kind::NoContext,
            Err(_) => Kind::ThreadLocalDestroyed,
        };
        Err(TryCurrentError { kind })
    }

    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        let mut future = pin!(future);
        let mut output = MainOutput::PENDING;
        let main: Main<'_> = &mut |cx| output.poll(future.as_mut(), cx);
        match self.runtime() {
            Some(runtime) => block_on::on_handle(runtime, main),
            None => self.block_on_native(main),
        }
        output.take()
    }

    #[track_caller]
    fn block_on_native(&self, main: Main<'_>) {
        block_on::refuse_nesting();
        let _entered = self.enter();
        let role = Role {
            runtime: Id::NATIVE,
            worker: None,
            may_block_in_place: true,
        };
        context::with_role(Some(role), || runq_exec_core::block_on(poll_fn(main)));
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
        let runtime = self.runtime().expect(
            "tokio's metrics need a tokio runtime, and this is an executor of runq-exec's own; \
             use its `stats`",
        );
        RuntimeMetrics(runtime.clone())
    }

    #[inline]
    pub(crate) fn runtime(&self) -> Option<&Arc<RuntimeState>> {
        match &self.0 {
            Target::Runtime(runtime) => Some(runtime),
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

/// Panics outside a runtime, and fails if its blocking pool has shut down.
#[cfg(any(feature = "fs", feature = "io-std"))]
pub(crate) fn require_pool() -> std::io::Result<()> {
    use std::sync::atomic::Ordering::Relaxed;
    match (Handle::current().runtime()).is_some_and(|it| it.is_closed.load(Relaxed)) {
        true => Err(std::io::Error::other("background task failed")),
        false => Ok(()),
    }
}
