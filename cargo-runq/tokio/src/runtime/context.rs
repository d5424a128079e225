//! Which runtime a thread has entered, and what it does for it.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::thread::AccessError;

use runq_exec_core::seam::runtime::{RemoteExt, is_simulated};

use super::id::Id;
use super::shared::Shared;

/// What a `Handle` stands for.
#[derive(Clone)]
pub(crate) enum Target {
    Runtime(Arc<Shared>),
    /// An executor of runq-exec's own, on which tokio's API works with no runtime.
    Native(runq_exec_core::Handle),
}

/// What a thread that is inside a runtime does.
#[derive(Clone, Copy)]
pub(crate) struct Role {
    #[allow(dead_code, reason = "only some features read this")]
    pub runtime: Id,
    /// `None` in a `block_on` that runs no tasks.
    pub worker: Option<usize>,
    #[allow(dead_code, reason = "only some features read this")]
    pub may_block_in_place: bool,
}

thread_local! {
    static ENTERED: RefCell<Option<Target>> = const { RefCell::new(None) };
    static SERVED: RefCell<Option<Arc<Shared>>> = const { RefCell::new(None) };
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    static ROLE: Cell<Option<Role>> = const { Cell::new(None) };
}

/// The caller's simulated host, or else what it has entered, or else its executor.
#[inline]
pub(crate) fn current() -> Result<Option<Target>, AccessError> {
    if let Some(host) = simulated_host() {
        return Ok(Some(Target::Native(host)));
    }
    let entered = ENTERED.try_with(|entered| entered.borrow().clone())?;
    Ok(entered.or_else(|| runq_exec_core::Handle::try_current().map(Target::Native)))
}

#[inline]
fn simulated_host() -> Option<runq_exec_core::Handle> {
    is_simulated().then(|| runq_exec_core::Handle::try_current().filter(|it| it.is_of_group()))?
}

/// Shows `look` the runtime that the thread has entered. It must not enter another.
#[inline]
pub(crate) fn with_runtime<T>(look: impl FnOnce(&Arc<Shared>) -> T) -> Option<T> {
    let found = ENTERED.try_with(|entered| match &*entered.borrow() {
        Some(Target::Runtime(shared)) => Some(look(shared)),
        _ => None,
    });
    found.ok().flatten()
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
        Ok(Self {
            outer,
            depth: DEPTH.get(),
        })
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
    struct Restore(Option<Role>);
    impl Drop for Restore {
        fn drop(&mut self) {
            ROLE.set(self.0);
        }
    }
    let _restore = Restore(ROLE.replace(role));
    body()
}

/// The runtime of which the thread is a worker, whichever it has entered since.
#[cfg(feature = "rt-multi-thread")]
pub(crate) fn served() -> Option<Arc<Shared>> {
    SERVED.with_borrow(Clone::clone)
}

pub(super) fn set_served(runtime: Option<Arc<Shared>>) {
    SERVED.set(runtime);
}

pub fn worker_index() -> Option<usize> {
    role()?.worker
}
