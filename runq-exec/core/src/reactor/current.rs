//! The reactor of the thread's current executor.

use std::cell::RefCell;
use std::io;
use std::os::fd::BorrowedFd;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Waker;

use super::LazyReactor;
use super::registry::Registry;
use super::watch::Watch;
use crate::choice::is_simulated;
use crate::sync::per_thread;

/// The executor itself, so that its reactor needs no allocation of its own.
type Owner = Rc<dyn AsRef<LazyReactor>>;

per_thread! {
    static CURRENT: RefCell<Option<Owner>> = RefCell::new(None);
}

/// The executor calls this whenever another becomes current. Gives the one before.
#[inline]
pub(crate) fn set_current(owner: Option<Owner>) -> Option<Owner> {
    CURRENT.with(|current| current.replace(owner))
}

/// Whether this thread's waits go to a reactor that threads share, and which satisfies `test`.
#[cfg(feature = "runtime")]
#[inline]
pub fn is_shared(test: impl FnOnce(&Arc<super::SharedReactor>) -> bool) -> bool {
    CURRENT.with(|current| match &*current.borrow() {
        Some(owner) => (**owner).as_ref().shared.as_ref().is_some_and(test),
        None => false,
    })
}

/// Whether this thread's waits go to `shared`.
#[cfg(feature = "runtime")]
#[inline]
pub fn is_current(shared: &Arc<super::SharedReactor>) -> bool {
    is_shared(|current| Arc::ptr_eq(current, shared))
}

/// Fails if there is no reactor to wait on.
#[inline]
pub(super) fn require() -> io::Result<()> {
    let exists = CURRENT.with(|current| current.borrow().is_some());
    #[cfg(feature = "runtime")]
    let exists = exists || super::background::takes_waits(false);
    exists.then_some(()).ok_or_else(no_executor)
}

/// Lends the registry of the reactor that this thread's waits go to.
#[inline]
pub(super) fn with_registry<R>(work: impl FnOnce(&Arc<Registry<Watch>>) -> R) -> io::Result<R> {
    let owner = CURRENT.with(|current| current.borrow().clone());
    #[cfg(feature = "runtime")]
    if super::background::takes_waits(owner.is_some()) {
        return Ok(work(&super::background::registry()?));
    }
    let owner = owner.ok_or_else(no_executor)?;
    Ok(work((*owner).as_ref().registry()?))
}

/// Makes the current executor's reactor now, as there may be no descriptors for it later. If this
/// fails, the first wait tries again and gives the error.
pub(crate) fn prepare() {
    if let Some(owner) = real_owner() {
        let _ = (*owner).as_ref().registry();
    }
}

/// Has the current executor's reactor watch the process's socket for signals, for as long as it lives.
pub(crate) fn watch_signals(socket: BorrowedFd<'_>, waker: fn() -> Waker) -> io::Result<()> {
    #[cfg(feature = "runtime")]
    if let Some(supplier) = super::background::simulated()
        && let Some(reactor) = &*crate::sync::lock_std(&supplier()?.reactor)
    {
        return reactor.watch_signals(socket, waker);
    }
    let owner = real_owner().ok_or_else(no_executor)?;
    (*owner)
        .as_ref()
        .get_or_create()?
        .watch_signals(socket, waker)
}

/// Takes in the OS's events now, so that the next operation on a source finds all that has arrived.
pub fn refresh() {
    if let Some(owner) = real_owner() {
        (*owner).as_ref().refresh();
    }
    #[cfg(feature = "runtime")]
    if let Some(Ok(reactor)) = super::background::simulated().map(|supplier| supplier()) {
        reactor.refresh();
    }
}

/// Whether this is a simulation that keeps the OS out, and does not answer its calls either.
pub(crate) fn is_cut_off() -> bool {
    #[cfg(feature = "runtime")]
    if super::background::simulated().is_some() {
        return false;
    }
    is_simulated()
}

fn real_owner() -> Option<Owner> {
    let owner = CURRENT.with(|current| current.borrow().clone());
    owner.filter(|_| !is_simulated())
}

#[cold]
fn no_executor() -> io::Error {
    io::Error::other(
        "runq-exec I/O was polled outside an executor: none is running or entered on this thread; \
         await it inside `runq_exec::block_on` or `#[runq_exec::main]`",
    )
}
