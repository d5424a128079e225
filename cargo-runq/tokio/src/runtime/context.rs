//! Which runtime a thread has entered, and what it does for it.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::thread::AccessError;

use runq_exec_core::seam::on_exit;
use runq_exec_core::seam::runtime::{RemoteExt, is_simulated};

use super::id::Id;
use super::state::RuntimeState;

/// What a `Handle` stands for.
#[derive(Clone)]
pub(crate) enum Target {
    Runtime(Arc<RuntimeState>),
    /// An executor of runq-exec's own, on which tokio's API works with no runtime.
    Native(runq_exec_core::Handle),
}

/// What a thread does in the runtime that it is running: it is a worker, or is in a `block_on`. A
/// thread that has only entered a runtime has no role.
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "each field is for a different set of features")]
pub(crate) struct Role {
    pub runtime: Id,
    /// `None` in a `block_on` that runs no tasks.
    pub worker: Option<usize>,
    pub may_block_in_place: bool,
}

impl Role {
    pub(super) fn of(runtime: &RuntimeState, worker: Option<usize>) -> Self {
        Self {
            runtime: runtime.id,
            worker,
            may_block_in_place: runtime.has_worker_threads || worker.is_none(),
        }
    }
}

thread_local! {
    static ENTERED: RefCell<Option<Target>> = const { RefCell::new(None) };
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    static ROLE: Cell<Option<Role>> = const { Cell::new(None) };
}

/// The caller's simulated host, or else what it has entered, or else its executor.
#[inline]
pub(crate) fn current() -> Result<Option<Target>, AccessError> {
    let native = || runq_exec_core::Handle::try_current();
    if is_simulated()
        && let Some(host) = native().filter(|it| it.is_of_group())
    {
        return Ok(Some(Target::Native(host)));
    }
    let entered = ENTERED.try_with(|entered| entered.borrow().clone())?;
    Ok(entered.or_else(|| native().map(Target::Native)))
}

/// Calls `body` with the runtime that the thread has entered. It must not enter another.
#[inline]
pub(crate) fn with_runtime<T>(body: impl FnOnce(&Arc<RuntimeState>) -> T) -> Option<T> {
    let found = ENTERED.try_with(|entered| match &*entered.borrow() {
        Some(Target::Runtime(runtime)) => Some(body(runtime)),
        _ => None,
    });
    found.ok().flatten()
}

/// Does nothing while the thread's locals are being destroyed.
pub(super) fn enter(runtime: &Arc<RuntimeState>) -> Option<Entered> {
    Entered::new(Target::Runtime(runtime.clone())).ok()
}

/// Keeps a runtime entered.
pub(crate) struct Entered {
    outer: Option<Target>,
    depth: usize,
}

impl Entered {
    pub fn new(target: Target) -> Result<Self, AccessError> {
        let outer = ENTERED.try_with(|entered| entered.replace(Some(target)))?;
        DEPTH.set(DEPTH.get() + 1);
        let depth = DEPTH.get();
        Ok(Self { outer, depth })
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        if DEPTH.get() == self.depth {
            DEPTH.set(self.depth - 1);
            let _left = ENTERED.try_with(|entered| entered.replace(self.outer.take()));
        } else if !std::thread::panicking() {
            panic!(
                "`EnterGuard` values dropped out of order. Guards returned by \
                 `tokio::runtime::Handle::enter()` must be dropped in the reverse \
                 order as they were acquired."
            );
        }
    }
}

#[inline]
pub(crate) fn role() -> Option<Role> {
    ROLE.get()
}

pub(crate) fn with_role<T>(role: Option<Role>, body: impl FnOnce() -> T) -> T {
    let outer = ROLE.replace(role);
    let _restore = on_exit(move || ROLE.set(outer));
    body()
}

pub fn worker_index() -> Option<usize> {
    role()?.worker
}
