//! The OS poller.

use std::task::Waker;
use std::time::Duration;

#[derive(Default)]
pub(crate) struct LazyReactor;

pub(crate) struct Reactor(Waker);

impl LazyReactor {
    /// The reactor, if anything has used it.
    pub(crate) fn get(&self) -> Option<&Reactor> {
        None
    }

    /// The executor is gone: wakes every source, so that it binds to another.
    pub(crate) fn close(&self) {}
}

impl Reactor {
    /// Ends a `wait`, from any thread.
    pub(crate) fn rouser(&self) -> &Waker {
        &self.0
    }

    /// Gathers events, sleeping for at most `timeout`. Runs no user code.
    pub(crate) fn wait(&self, _timeout: Option<Duration>) {}

    /// Wakes whoever waits on the events that were gathered.
    pub(crate) fn dispatch(&self) {}
}
