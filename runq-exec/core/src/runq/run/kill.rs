//! The second half of killing, which drops the strips; and handing on the result of a task.

use crate::runq::ids::{Key, QueueId};
use crate::runq::task::Ended;
use crate::runq::thread::Local;
use crate::unwind::{FirstPanic, Payload, discard};

/// Drops killed strips. Each stays a member until its destructor has returned, so that a
/// `join` never ends early, and what the destructor spawns joins the same queue. One that
/// panics does not stop the rest.
pub(in crate::runq) fn drop_killed(local: &Local, killed: Vec<Key>) -> FirstPanic {
    let mut panic = FirstPanic::default();
    for key in killed {
        let mut forest = local.forest.borrow_mut();
        let queue = forest.slots[key].queue;
        let outer = (
            local.running_queue.get(),
            local.dropping_from.replace(Some(queue)),
        );
        if outer
            .0
            .is_some_and(|running| forest.root_of(running) == forest.root_of(queue))
        {
            local.running_queue.set(Some(queue));
        }
        if let Some(task) = forest.slots[key].task.take() {
            drop(forest);
            publish(local, queue, task.cancel(), &mut panic);
        } else {
            let strip = forest.remove_bare(key);
            drop(forest);
            panic.guard(|| drop(strip));
        }
        local.running_queue.set(outer.0);
        local.dropping_from.set(outer.1);
        panic.guard(|| local.edit(|forest| forest.remove_member(queue, key)));
    }
    panic
}

/// Hands a task's result to its handle. A panic that nobody takes follows the root's policy.
#[inline(always)]
pub(in crate::runq) fn publish(
    local: &Local,
    queue: QueueId,
    ended: Ended,
    panic: &mut FirstPanic,
) {
    if let Some(payload) = ended.publish() {
        handle_unclaimed(local, queue, payload, panic);
    }
}

#[cold]
fn handle_unclaimed(local: &Local, queue: QueueId, payload: Payload, panic: &mut FirstPanic) {
    let mut forest = local.forest.borrow_mut();
    let unwinds = forest.queues[forest.root_of(queue)].unwinds;
    forest.interrupt = true;
    drop(forest);
    if unwinds {
        panic.record(payload)
    } else {
        discard(payload)
    }
}
