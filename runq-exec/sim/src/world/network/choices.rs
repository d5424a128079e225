//! The thread's [`Choices`], which a socket must reach from any call.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use runq_exec_core::seam::per_thread;
use runq_exec_search::model::Topic;

use crate::world::choices::Choices;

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

pub(crate) fn note(text: impl Fn() -> String) {
    if let Some(choices) = current() {
        choices.note(&text);
    }
}

pub(super) fn refused() {
    if let Some(choices) = current() {
        choices.refused();
    }
}
