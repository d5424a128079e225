//! Makes tasks in place of `span`, when the feature `tracing` is off.

use std::panic::Location;

use super::waker::SlotWaker;
use crate::runq::ids::{Id, QueueId};
use crate::runq::task::{self, Claim, SendTask, Task, Unspawned};

#[inline(always)]
pub(super) fn new_task<F: Future + 'static>(
    future: &mut Unspawned<F>,
    id: Id,
    location: &'static Location<'static>,
    _name: Option<&str>,
    _queue: QueueId,
) -> (Task, Claim<F::Output>) {
    task::new(future, SlotWaker, id, location)
}

/// Makes a task for another thread.
#[inline(always)]
pub(crate) fn new_send_task<F>(
    future: &mut Unspawned<F>,
    id: Id,
    location: &'static Location<'static>,
) -> (SendTask, Claim<F::Output>)
where
    F: Future<Output: Send> + Send + 'static,
{
    task::new_send(future, SlotWaker, id, location)
}
