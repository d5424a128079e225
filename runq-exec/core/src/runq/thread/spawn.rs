//! Making tasks, queueing them and aborting them.

use std::mem::ManuallyDrop;
use std::panic::Location;
use std::sync::Arc;

use super::local::{self, Local};
#[cfg(feature = "tracing")]
use super::span::new_task;
#[cfg(not(feature = "tracing"))]
use super::untraced::new_task;
use crate::runq::forest::Policy;
use crate::runq::ids::{Key, QueueId};
use crate::runq::task::{Claim, Task, TaskRef, Unspawned};

/// Makes `future` a task at the back of `queue`. A closed queue cancels it at once.
#[inline(always)]
pub(crate) fn spawn<F: Future + 'static>(
    queue: QueueId,
    future: &mut Unspawned<F>,
    name: Option<Arc<str>>,
    location: &'static Location<'static>,
) -> Claim<F::Output> {
    local::with(Local::pin);
    add_new(queue, future, name, location)
}

/// Like [`spawn`], for a task that may move to another thread with its forest.
#[inline(always)]
pub(crate) fn spawn_send<F: Future<Output: Send> + Send + 'static>(
    queue: QueueId,
    future: &mut Unspawned<F>,
    location: &'static Location<'static>,
) -> Claim<F::Output> {
    add_new(queue, future, None, location)
}

#[inline(always)]
fn add_new<F: Future + 'static>(
    queue: QueueId,
    future: &mut Unspawned<F>,
    name: Option<Arc<str>>,
    location: &'static Location<'static>,
) -> Claim<F::Output> {
    let id = local::with(Local::next_id);
    let (task, claim) = new_task(future, id, location, name.as_deref(), queue);
    let key = add_task(queue, task);
    if let (Some(key), Some(name)) = (key, name) {
        local::edit(|forest| forest.names.insert(key, name));
    }
    claim
}

/// Has the task's own thread drop it.
pub(crate) fn abort(task: &TaskRef) {
    if let Some(word) = task.mark_aborted() {
        local::wake(word);
    } else if cfg!(feature = "runtime") {
        task.wake_if_slotless();
    }
}

pub(in crate::runq) fn add_task(queue: QueueId, task: Task) -> Option<Key> {
    // Kept out of the unwinding paths: only a fault of our own could take one.
    let task = ManuallyDrop::new(task);
    local::with(|local| {
        let mut forest = local.forest.borrow_mut();
        if forest.queues[queue].policy == Policy::Void {
            drop(forest);
            drop(ManuallyDrop::into_inner(task));
            return None;
        }
        let (key, matters) = forest.add_task(queue, ManuallyDrop::into_inner(task));
        drop(forest);
        if matters {
            note_added(queue);
        }
        Some(key)
    })
}

#[inline(never)]
fn note_added(queue: QueueId) {
    local::edit(|forest| forest.note_added(queue));
}
