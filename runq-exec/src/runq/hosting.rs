//! What an executor needs of its queues, beyond what users can do with them.

use std::mem::{self, ManuallyDrop};
use std::panic::Location;
use std::rc::Weak;
use std::sync::Arc;
use std::task::Waker;

use super::cell::{Claim, SendTask, Task};
use super::forest::QueueId;
use super::local::{self, Local};
use super::node::Policy;
use super::queue::{Host, Runq};
use super::run::{Burst, Progress};
use super::waker;
use super::word::Key;
use crate::unwind::discard;

/// Makes `future` a task at the back of `queue`. A closed queue cancels it at once.
#[inline(always)]
pub(crate) fn spawn<F: Future + 'static>(
    queue: QueueId,
    future: F,
    name: Option<Arc<str>>,
    location: &'static Location<'static>,
) -> Claim<F::Output> {
    let id = local::with(Local::next_id);
    #[cfg(not(feature = "tracing"))]
    let (task, claim) = super::cell::new(future, id, location);
    #[cfg(feature = "tracing")]
    let (task, claim) = super::span::new_task(future, id, location, name.as_deref(), queue);
    let key = add_task(queue, task);
    if let (Some(key), Some(name)) = (key, name) {
        local::edit(|forest| forest.names.insert(key, name));
    }
    claim
}

fn add_task(queue: QueueId, task: Task) -> Option<Key> {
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
            note_arrival(queue);
        }
        Some(key)
    })
}

#[inline(never)]
fn note_arrival(queue: QueueId) {
    local::edit(|forest| forest.note_arrival(queue));
}

/// The queue of the strip that the thread's executor is running, or its root between strips.
#[inline]
pub(crate) fn serving() -> Option<QueueId> {
    local::with(|local| local.serving.get())
}

/// The caller keeps `root` alive until it sets another.
pub(crate) fn set_serving(root: Option<&Runq>) {
    local::with(|local| local.serving.set(root.map(Runq::id)));
}

impl Runq {
    /// The queue that `spawn` adds to while this root's executor is entered: the root, unless a
    /// strip that was killed below it is being dropped.
    pub(crate) fn entrance(&self) -> QueueId {
        let is_below = |&queue: &QueueId| local::read(|forest| forest.root_of(queue) == self.id());
        let burying = local::with(|local| local.burying.get());
        burying.filter(is_below).unwrap_or(self.id())
    }

    /// Makes this the root of an executor.
    pub(crate) fn set_host(&self, host: Weak<dyn Host>, unwinds: bool) {
        local::edit(|forest| {
            let root = &mut forest.queues[self.id()];
            (root.host, root.unwinds) = (Some(host), unwinds);
        });
    }

    #[inline]
    pub(crate) fn run(&self, burst: Burst<'_, '_>) -> Progress {
        local::with(|local| local.run(self.id(), burst))
    }

    pub(crate) fn adopt(&self, task: SendTask) {
        add_task(self.id(), task.into_task());
    }

    /// Drops the strips that have been killed under this root, as any burst but a targeted one
    /// does. True if there were any.
    #[inline(always)]
    pub(crate) fn bury_doomed(&self) -> bool {
        #[cold]
        fn bury(root: QueueId) {
            let victims = local::edit(|forest| mem::take(&mut forest.queues[root].doomed));
            local::with(|local| local.bury(victims)).resume();
        }
        let any = self.read(|node| !node.doomed.is_empty());
        if any {
            bury(self.id());
        }
        any
    }

    /// Whether a burst would do anything.
    pub(crate) fn has_work(&self) -> bool {
        self.read(|node| !node.is_empty() || !node.doomed.is_empty())
    }

    /// Whether no strip is here or below, ready or blocked.
    pub(crate) fn is_vacant(&self) -> bool {
        self.read(|node| node.occupancy == 0)
    }

    /// The queue's own strips, ready or blocked.
    pub(crate) fn member_count(&self) -> usize {
        self.read(|node| node.members.len())
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.read(|node| node.policy == Policy::Void)
    }

    /// Drops every strip of this root's tree, and refuses more. Never unwinds.
    pub(crate) fn close(&self) {
        let victims = local::edit(|forest| forest.close(self.id()));
        discard(local::with(|local| local.bury(victims)));
    }

    /// Wakes `waker` once, now or later, when this root may have work.
    pub(crate) fn watch(&self, waker: &Waker) {
        if self.has_work() {
            return waker.wake_by_ref();
        }
        // Whatever runs one of this thread's own strips also collects its mail.
        let is_local = waker::word_of(waker)
            .is_some_and(|word| local::with(|local| word.owner() == local.owner.get()));
        let watcher = waker.clone();
        let replaced = local::edit(|forest| {
            let node = &mut forest.queues[self.id()];
            node.heeds_arrivals = true;
            node.watches_inbox |= !is_local;
            node.watcher.replace(watcher)
        });
        if !is_local {
            local::inbox().watch(self.id(), waker.clone());
        }
        drop(replaced);
    }

    pub(crate) fn unwatch(&self) {
        let (watcher, watches_inbox) = local::edit(|forest| {
            let node = &mut forest.queues[self.id()];
            (node.watcher.take(), mem::take(&mut node.watches_inbox))
        });
        if watches_inbox {
            local::inbox().unwatch(self.id());
        }
        drop(watcher);
    }
}
