//! Stands in for the reactor without the feature `net` or off Unix, when there never is one.

use std::rc::Rc;
#[cfg(feature = "runtime")]
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

type Owner = Rc<dyn AsRef<LazyReactor>>;

#[inline]
pub fn set_current(_owner: Option<Owner>) -> Option<Owner> {
    None
}

#[cfg(feature = "runtime")]
pub fn is_current(shared: &Arc<SharedReactor>) -> bool {
    match **shared {}
}

#[cfg(feature = "runtime")]
pub fn in_background<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[derive(Default)]
pub struct LazyReactor {}

pub(crate) enum Reactor {}

#[cfg(feature = "runtime")]
pub enum SharedReactor {}

impl AsRef<Self> for LazyReactor {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl LazyReactor {
    #[cfg(feature = "runtime")]
    pub fn sharing(_shared: Option<Arc<SharedReactor>>) -> Self {
        Self {}
    }

    #[inline]
    pub(crate) fn get(&self) -> Option<&Reactor> {
        None
    }

    pub(crate) fn close(&self) {}
}

impl Reactor {
    pub(crate) fn rouser(&self) -> &Waker {
        match *self {}
    }

    pub(crate) fn wait(&self, _timeout: Option<Duration>) {
        match *self {}
    }

    pub(crate) fn has_events(&self) -> bool {
        match *self {}
    }

    pub(crate) fn dispatch(&self) {
        match *self {}
    }
}

#[cfg(feature = "runtime")]
impl SharedReactor {
    pub fn new() -> std::io::Result<Option<Arc<Self>>> {
        Ok(None)
    }

    pub fn look(&self, _woken: &mut Vec<Waker>) {}

    pub fn wait(&self, _: &mut Vec<Waker>, _: impl FnOnce(&Waker) -> Option<Duration>) {}

    pub fn close(&self, _woken: &mut Vec<Waker>) {}
}
