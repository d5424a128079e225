//! Stands in for the reactor without the feature `net` or off Unix, when there never is one.

use std::rc::Rc;
use std::task::Waker;
use std::time::Duration;

type Owner = Rc<dyn AsRef<LazyReactor>>;

#[inline]
pub(crate) fn set_current(_owner: Option<Owner>) -> Option<Owner> {
    None
}

#[derive(Default)]
pub struct LazyReactor {}

pub(crate) enum Reactor {}

impl AsRef<Self> for LazyReactor {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl LazyReactor {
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
pub use runtime::*;

#[cfg(feature = "runtime")]
mod runtime {
    use std::sync::Arc;

    use super::{Duration, LazyReactor, Waker};

    pub enum SharedReactor {}

    pub fn is_current(shared: &Arc<SharedReactor>) -> bool {
        match **shared {}
    }

    pub fn in_background<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    impl LazyReactor {
        pub fn sharing(_shared: Option<Arc<SharedReactor>>) -> Self {
            Self {}
        }
    }

    impl SharedReactor {
        pub fn new() -> std::io::Result<Option<Arc<Self>>> {
            Ok(None)
        }

        pub fn look(&self, _woken: &mut Vec<Waker>) {}

        pub fn wait(&self, _: &mut Vec<Waker>, _: impl FnOnce(&Waker) -> Option<Duration>) {}

        pub fn close(&self, _woken: &mut Vec<Waker>) {}
    }
}
