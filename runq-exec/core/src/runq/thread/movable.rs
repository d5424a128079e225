//! Gives a task that stands in no runq its id and its budget.

use super::budget;
use super::local;
use crate::runq::ids::Id;
use crate::runq::task::{AfterPoll, Movable, Schedule};

/// An id for a task that joins none of the thread's queues.
#[inline]
pub fn issue_id() -> Id {
    local::with(|local| {
        let id = local.next_id();
        // The destructor of a thread-local may spawn.
        local.retire_if_done();
        id
    })
}

/// Polls `task` with a whole budget, or drops its future if it has been aborted. The thread must
/// be in no other poll.
#[inline]
pub fn poll_movable<S: Schedule>(task: Movable<S>) -> AfterPoll<S> {
    budget::outside_queues(task.address(), || task.poll_future())
}
