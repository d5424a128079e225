//! One reactor on a thread of its own, for I/O that is polled where no executor can wait for it.
//! Only a caller that has chosen a [`Background`] rule uses it.
//!
//! A simulation of the OS's calls puts its own reactor in this one's place. That has no thread, and
//! takes every wait.

use std::cell::Cell;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock};

use super::poller::Reactor;
use super::registry::Registry;
use super::shared::SharedReactor;
use super::watch::Watch;
use crate::sync::lock_std;
use crate::unwind::{on_exit, wake_all};

static REGISTRY: Mutex<Option<Arc<Registry<Watch>>>> = Mutex::new(None);

static SIMULATED: OnceLock<Supplier> = OnceLock::new();

type Supplier = fn() -> io::Result<Arc<SharedReactor>>;

thread_local!(static RULE: Cell<Option<Background>> = const { Cell::new(None) });

/// When I/O waits on the background thread.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Background {
    /// Only if no executor is current.
    IfNeeded,
    /// Even if one is, as the caller may go on to block its thread.
    Always,
}

impl Background {
    /// This rule holds until the result is dropped.
    #[inline]
    #[must_use]
    pub fn enter(self) -> impl Sized {
        let before = RULE.replace(Some(self));
        on_exit(move || RULE.set(before))
    }
}

/// Runs `work`, whose waits go to the background thread. That starts only if there are any.
pub fn in_background<R>(work: impl FnOnce() -> R) -> R {
    let _rule = Background::Always.enter();
    work()
}

/// Wakes everything that waits on the background thread, so that it sees a runtime's shutdown.
pub fn wake_background_waiters() {
    let registry = lock_std(&REGISTRY).clone();
    let Some(registry) = registry else { return };
    let mut woken = Vec::new();
    for watch in registry.watches() {
        watch.take_waiters(&registry, &mut woken);
    }
    wake_all(woken);
}

/// Sends every later wait of the process to the reactor that `supplier` gives. The caller must look
/// at that for events.
pub fn simulate_reactor(supplier: Supplier) {
    SIMULATED.get_or_init(|| supplier);
}

pub(super) fn simulated() -> Option<Supplier> {
    SIMULATED.get().copied()
}

/// Whether the calling thread's waits come here.
#[inline]
pub(super) fn takes_waits(has_executor: bool) -> bool {
    let is_asked = |rule| rule == Background::Always || !has_executor;
    RULE.get().is_some_and(is_asked) || simulated().is_some()
}

/// Starts the thread, if this is its first use.
#[cold]
pub(super) fn registry() -> io::Result<Arc<Registry<Watch>>> {
    let mut slot = lock_std(&REGISTRY);
    if let Some(registry) = &*slot {
        return Ok(registry.clone());
    } else if let Some(supplier) = simulated() {
        return Ok(slot.insert(supplier()?.registry.clone()).clone());
    }
    let reactor = Reactor::new(false)?;
    let registry = reactor.registry.clone();
    let thread = std::thread::Builder::new().name("runq-exec-io".into());
    thread.spawn(move || {
        loop {
            reactor.wait(None);
            // One waker's panic must not end every other wait.
            let _ = catch_unwind(AssertUnwindSafe(|| reactor.dispatch()));
        }
    })?;
    Ok(slot.insert(registry).clone())
}
