//! A reactor that threads take turns to wait in.

use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::time::Duration;

use super::poller::Reactor;
use super::registry::Registry;
use super::watch::Watch;
use crate::sync::lock_std;

/// It hands wakers to its caller, so that none runs under its lock.
pub struct SharedReactor {
    /// `None` once it is closed.
    pub(super) reactor: Mutex<Option<Reactor>>,
    pub(super) registry: Arc<Registry<Watch>>,
    is_closed: AtomicBool,
}

impl SharedReactor {
    pub fn new() -> io::Result<Option<Arc<Self>>> {
        let reactor = Reactor::new(true)?;
        Ok(Some(Arc::new(Self {
            registry: reactor.registry.clone(),
            reactor: Mutex::new(Some(reactor)),
            is_closed: AtomicBool::new(false),
        })))
    }

    /// `None` once it is closed.
    #[inline]
    pub(super) fn registry(&self) -> Option<&Arc<Registry<Watch>>> {
        (!self.is_closed.load(Relaxed)).then_some(&self.registry)
    }

    /// Gathers events without sleeping, unless another thread is in the reactor.
    pub fn look(&self, woken: &mut Vec<Waker>) {
        if self.registry.wants_events()
            && let Ok(reactor) = self.reactor.try_lock()
            && let Some(reactor) = &*reactor
        {
            reactor.wait(Some(Duration::ZERO));
            woken.append(&mut reactor.woken.borrow_mut());
        }
    }

    /// Like [`look`](Self::look), but wakes the wakers itself.
    pub(super) fn refresh(&self) {
        let mut woken = Vec::new();
        self.look(&mut woken);
        crate::unwind::wake_all(woken);
    }

    /// Gathers events, sleeping for as long as `timeout` says. `timeout` is given a waker that ends
    /// the sleep. It runs under the lock, so no `look` can take that waker's event first.
    pub fn wait(&self, woken: &mut Vec<Waker>, timeout: impl FnOnce(&Waker) -> Option<Duration>) {
        if let Some(reactor) = &*lock_std(&self.reactor) {
            reactor.wait(timeout(reactor.rouser()));
            woken.append(&mut reactor.woken.borrow_mut());
        }
    }

    /// Gives the wakers of all that wait, and refuses more. No thread may be asleep in it.
    pub fn close(&self, woken: &mut Vec<Waker>) {
        self.is_closed.store(true, Relaxed);
        lock_std(&self.reactor).take();
        for watch in self.registry.watches() {
            watch.evict(&self.registry, woken);
        }
    }
}
