//! An executor's reactor, which costs nothing until it is used.

use std::cell::{Cell, OnceCell};
use std::io;
use std::sync::Arc;

use super::poller::Reactor;
use super::registry::Registry;
#[cfg(feature = "runtime")]
use super::shared::SharedReactor;
use super::watch::Watch;

#[derive(Default)]
pub struct LazyReactor {
    /// Boxed, as an executor that has none would take longer to make.
    reactor: OnceCell<Box<Reactor>>,
    /// True once the executor is gone, and for one whose waits go elsewhere.
    refuses_own: Cell<bool>,
    /// If present, it takes the waits.
    #[cfg(feature = "runtime")]
    pub(super) shared: Option<Arc<SharedReactor>>,
}

impl LazyReactor {
    /// One that never has a reactor of its own. Without `shared`, no wait can go to it.
    #[cfg(feature = "runtime")]
    pub fn sharing(shared: Option<Arc<SharedReactor>>) -> Self {
        Self {
            refuses_own: Cell::new(true),
            shared,
            ..Self::default()
        }
    }

    /// The executor's own reactor, if anything has used it.
    #[inline]
    pub(crate) fn get(&self) -> Option<&Reactor> {
        self.reactor.get().map(Box::as_ref)
    }

    /// The executor's own reactor, made now if this is its first use.
    #[inline]
    pub(crate) fn get_or_create(&self) -> io::Result<&Reactor> {
        match self.get() {
            _ if self.refuses_own.get() => Err(io::Error::other("the executor has shut down")),
            Some(reactor) => Ok(reactor),
            None => Reactor::new(false).map(|new| &**self.reactor.get_or_init(|| new.into())),
        }
    }

    /// Where the executor's waits go.
    #[inline]
    pub(super) fn registry(&self) -> io::Result<&Arc<Registry<Watch>>> {
        #[cfg(feature = "runtime")]
        if self.get().is_none()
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
            reactor.dispatch();
        }
        #[cfg(feature = "runtime")]
        if let Some(shared) = &self.shared {
            shared.refresh();
        }
    }

    /// The executor is gone: wakes every source, so that it can bind to another executor.
    pub(crate) fn close(&self) {
        self.refuses_own.set(true);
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
