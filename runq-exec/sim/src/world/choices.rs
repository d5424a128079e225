//! How the world asks the search what happens.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use runq_exec_core::seam::per_thread;
use runq_exec_search::model::Topic;

pub(crate) trait Choices {
    /// Picks one of `options`. Production's is 0. For the report, `detail` says what another does.
    fn ask(&self, topic: Topic, options: usize, detail: &dyn Fn(usize) -> String) -> usize;

    /// Whether this `accept` is to find no connection, whatever is queued.
    fn empties_accept(&self) -> bool;

    /// A connection or a datagram has been refused, or a name is unknown.
    fn refused(&self);

    /// Adds a line to the report's schedule. `text` is called only if there will be one.
    fn note(&self, text: &dyn Fn() -> String);
}

per_thread! {
    static CURRENT: RefCell<Option<Weak<dyn Choices>>> = RefCell::new(None);
}

/// Replaces the thread's, and returns the one before.
pub(super) fn install(choices: Option<Weak<dyn Choices>>) -> Option<Weak<dyn Choices>> {
    CURRENT.with(|it| it.replace(choices))
}

fn current() -> Option<Rc<dyn Choices>> {
    CURRENT.with(|it| it.borrow().as_ref()?.upgrade())
}

/// On another thread, the answer is production's.
pub(super) fn ask(topic: Topic, options: usize, detail: impl Fn(usize) -> String) -> usize {
    current().map_or(0, |choices| choices.ask(topic, options, &detail))
}

pub(super) fn note(text: impl Fn() -> String) {
    if let Some(choices) = current() {
        choices.note(&text);
    }
}

pub(super) fn empties_accept() -> bool {
    current().is_some_and(|choices| choices.empties_accept())
}

pub(super) fn refused() {
    if let Some(choices) = current() {
        choices.refused();
    }
}
