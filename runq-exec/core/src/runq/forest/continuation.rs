//! What a step leaves to be run later.
//!
//! A thunk returns the next strip. A pending poll returns the same future, and the wakes that came
//! during the poll say when that runs. Tasks and all other strips share this one rule.

use super::data::Forest;
use super::node::End;
use super::slots::{Marks, State};
use crate::runq::ids::{Key, QueueId};
use crate::runq::progress::Outcome;

/// When the rest of a strip runs.
#[derive(Clone, Copy)]
pub(in crate::runq) enum Continuation {
    /// After a wake.
    Blocked,
    /// From this end of its queue.
    Yielded(End),
    /// From the back of any queue, since it has run out of budget.
    Spent,
}

impl Continuation {
    /// Decides by what happened during a step that did not end the strip. `put_back` is where its
    /// queue puts a returned strip. A strip that was killed has no continuation.
    #[inline(always)]
    pub fn after_step(marks: Marks, put_back: End) -> Option<Self> {
        // The two usual cases come first, so that each costs the run loop one test.
        if marks == Marks::YIELDED {
            Some(Self::Yielded(put_back))
        } else if !marks.any_of(Marks::ALL_BUT_NOTED) {
            Some(Self::Blocked)
        } else if marks.any_of(Marks::KILLED) {
            None
        } else if marks.any_of(Marks::SPENT) {
            Some(Self::Spent)
        } else if marks.any_of(Marks::YIELDED) {
            Some(Self::Yielded(put_back))
        } else {
            // Woken from another thread, which is like any wake of a blocked strip.
            Some(Self::Yielded(End::Back))
        }
    }
}

impl Forest {
    /// Blocks or requeues the running strip.
    #[inline(always)]
    pub fn block_or_requeue(
        &mut self,
        queue: QueueId,
        key: Key,
        continuation: Continuation,
    ) -> Outcome {
        let (end, outcome) = match continuation {
            Continuation::Yielded(end) => (end, Outcome::Yielded),
            Continuation::Spent => (End::Back, Outcome::Spent),
            Continuation::Blocked => {
                self.slots[key].state = State::Blocked;
                return Outcome::Blocked;
            }
        };
        self.enqueue(queue, key, end);
        outcome
    }
}
