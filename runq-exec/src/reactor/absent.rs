//! Stands in for the reactor without the feature `net` or off Unix, when there never is one.

use std::rc::Rc;
use std::task::Waker;
use std::time::Duration;

#[inline]
pub(crate) fn set_current(_owner: Option<Rc<dyn AsRef<LazyReactor>>>) {}

#[derive(Default)]
pub(crate) struct LazyReactor {}

pub(crate) enum Reactor {}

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
