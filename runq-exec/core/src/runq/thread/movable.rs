//! Gives a task that stands in no runq its id and its budget.

use std::panic::Location;

use super::budget;
use super::local;
use crate::runq::ids::Id;
use crate::runq::task::{AfterPoll, Claim, Movable, Schedule, Unspawned};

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

#[inline]
pub(crate) fn new_movable<S: Schedule, F: Future<Output: Send> + Send + 'static>(
    future: &mut Unspawned<F>,
    schedule: S,
    location: &'static Location<'static>,
) -> (Movable<S>, Claim<F::Output>) {
    Movable::new(future, schedule, issue_id(), location)
}

/// Polls `task` with a whole budget, or drops its future if it has been aborted. The thread must
/// be in no other poll.
#[inline]
pub fn poll_movable<S: Schedule>(task: Movable<S>) -> AfterPoll<S> {
    budget::outside_queues(task.address(), || task.poll_future())
}
