//! An executor's reactor, which costs nothing until it is used.

use std::cell::{Cell, OnceCell};
use std::io;
use std::sync::Arc;

use super::poller::Reactor;
use super::registry::Registry;
#[cfg(feature = "internals")]
use super::shared::SharedReactor;
use super::watch::Watch;

#[derive(Default)]
pub(crate) struct LazyReactor {
    reactor: OnceCell<Reactor>,
    closed: Cell<bool>,
    /// If present, it takes the waits, and the executor never has a reactor of its own.
    #[cfg(feature = "internals")]
    pub(super) shared: Option<Arc<SharedReactor>>,
}

impl LazyReactor {
    #[cfg(feature = "internals")]
    pub(crate) fn sharing(shared: Option<Arc<SharedReactor>>) -> Self {
        Self {
            closed: Cell::new(shared.is_some()),
            shared,
            ..Self::default()
        }
    }

    /// The executor's own reactor, if anything has used it.
    #[inline]
    pub(crate) fn get(&self) -> Option<&Reactor> {
        self.reactor.get()
    }

    /// The executor's own reactor, made now if this is its first use.
    #[inline]
    pub(crate) fn get_or_create(&self) -> io::Result<&Reactor> {
        match self.get() {
            _ if self.closed.get() => Err(io::Error::other("the executor has shut down")),
            Some(reactor) => Ok(reactor),
            None => Reactor::new(false).map(|reactor| self.reactor.get_or_init(|| reactor)),
        }
    }

    /// Where the executor's waits go.
    #[inline]
    pub(super) fn registry(&self) -> io::Result<&Arc<Registry<Watch>>> {
        #[cfg(feature = "internals")]
        if self.closed.get()
            && let Some(registry) = self.shared.as_ref().and_then(|it| it.registry())
        {
            return Ok(registry);
        }
        Ok(&self.get_or_create()?.registry)
    }

    /// Takes in the OS's events now.
    pub(super) fn refresh(&self) {
        if let Some(reactor) = self.get() {
            reactor.gather(Some(std::time::Duration::ZERO));
            return reactor.dispatch();
        }
        #[cfg(feature = "internals")]
        if let Some(shared) = &self.shared {
            let mut woken = Vec::new();
            shared.look(&mut woken);
            crate::unwind::wake_all(woken);
        }
    }

    /// The executor is gone: wakes every source, so that it can bind to another executor.
    pub(crate) fn close(&self) {
        self.closed.set(true);
        if let Some(reactor) = self.get() {
            reactor.close();
        }
    }
}

impl AsRef<Self> for LazyReactor {
    fn as_ref(&self) -> &Self {
        self
    }
}
