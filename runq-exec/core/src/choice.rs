//! The points at which more than one order is correct, and who picks among them.

use std::cell::RefCell;
use std::rc::Rc;

use crate::sync::per_thread;

/// What is being chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    /// Which enabled branch a `select!` polls first. Made once for each `select!`.
    SelectOrder,
    /// Which unfinished branch a `join!` or `try_join!` polls first. Made at each poll.
    JoinOrder,
    /// Which woken child of a `scope`, or its body, is polled next. They count in wake order.
    ScopeChild,
    /// Whether a pool starts its new tasks in the middle of a round.
    EarlyStart,
    /// Whether the budget has run out, as an operation is about to take from it.
    Budget,
    /// The same, for a check that takes nothing. What it finds is there for the next operation.
    BudgetCheck,
    /// The same, as a `scope` or an expired timeout is first polled.
    BudgetAtStart,
    /// The same, between one poll of a `scope`'s children and the next.
    BudgetBetweenChildren,
    /// Which of a `watch` channel's lists a receiver waits in.
    WatchOrder,
    /// Whether a server that shuts down closes its listener before the queued connections reach it.
    EarlyClose,
}

/// Makes a thread's choices in place of production.
pub trait Chooser {
    /// Picks a number below `options`, which is at least 2. Production picks 0.
    fn choose(&self, kind: Choice, options: usize) -> usize;
}

per_thread! {
    static CHOOSER: RefCell<Option<Rc<dyn Chooser>>> = RefCell::new(None);
}

/// Replaces the thread's chooser, and returns the one before.
pub fn install(chooser: Option<Rc<dyn Chooser>>) -> Option<Rc<dyn Chooser>> {
    CHOOSER.with(|installed| installed.replace(chooser))
}

/// Whether the thread is in a simulation.
#[inline]
pub fn is_simulated() -> bool {
    CHOOSER.with(|installed| installed.borrow().is_some())
}

/// Picks one of `options`, counting from production's, which is 0.
#[inline]
pub fn choose(kind: Choice, options: usize) -> usize {
    if options < 2 {
        return 0;
    }
    let chooser = CHOOSER.with(|installed| installed.borrow().clone());
    chooser.map_or(0, |chooser| chooser.choose(kind, options))
}
