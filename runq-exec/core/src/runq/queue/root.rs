//! What an executor needs of its queues, beyond what users can do with them.

use std::mem;
use std::rc::Weak;

use super::public::Runq;
use crate::runq::forest::{Policy, QueueExecutor};
use crate::runq::ids::QueueId;
use crate::runq::progress::Progress;
use crate::runq::run::{Burst, drop_killed, run};
use crate::runq::task::{SendTask, trim_cells};
use crate::runq::thread::{add_task, local};
use crate::unwind::discard;

/// The queue of the strip that the thread's executor is running, or its root between strips.
#[inline]
pub(crate) fn running_queue() -> Option<QueueId> {
    local::with(|local| local.running_queue.get())
}

/// Sets whether the thread's free slots wait for [`trim_memory`], or are given back at once.
pub(crate) fn defer_trimming(defers: bool) {
    local::with(|local| local.forest.borrow_mut().defers_trim = defers);
}

/// Gives back the memory that a burst of tasks has left in the thread's table and spare cells.
pub fn trim_memory() {
    local::with(|local| local.forest.borrow_mut().trim());
    trim_cells();
}

/// The running queue if that is below `root`, and otherwise `root`.
#[cfg(feature = "runtime")]
#[inline]
pub(crate) fn running_queue_below(root: QueueId) -> QueueId {
    let is_below = |&queue: &QueueId| queue != root && local::read(|it| it.root_of(queue) == root);
    running_queue().filter(is_below).unwrap_or(root)
}

/// The caller keeps `root` alive until it sets another.
pub(crate) fn set_running_queue(root: Option<&Runq>) {
    local::with(|local| local.running_queue.set(root.map(Runq::id)));
}

impl Runq {
    /// The queue that `spawn` adds to while this root's executor is entered: the root, unless a
    /// strip that was killed below it is being dropped.
    pub(crate) fn spawn_queue(&self) -> QueueId {
        let is_below = |&queue: &QueueId| local::read(|forest| forest.root_of(queue) == self.id());
        let dropping_from = local::with(|local| local.dropping_from.get());
        dropping_from.filter(is_below).unwrap_or(self.id())
    }

    /// Makes this the root of an executor.
    pub(crate) fn set_executor(&self, executor: Weak<dyn QueueExecutor>, unwinds: bool) {
        local::edit(|forest| {
            let root = &mut forest.queues[self.id()];
            (root.executor, root.unwinds) = (Some(executor), unwinds);
        });
    }

    #[inline]
    pub(crate) fn run(&self, burst: Burst<'_, '_>) -> Progress {
        local::with(|local| run(local, self.id(), burst))
    }

    pub(crate) fn adopt(&self, task: SendTask) {
        add_task(self.id(), task.into_task());
    }

    /// Drops the strips that have been killed under this root, as any burst but a targeted one
    /// does. True if there were any.
    #[inline(always)]
    pub(crate) fn drop_killed(&self) -> bool {
        #[cold]
        fn drop_all(root: QueueId) {
            let killed = local::edit(|forest| mem::take(&mut forest.queues[root].killed));
            local::with(|local| drop_killed(local, killed)).resume();
        }
        let any = self.read(|node| !node.killed.is_empty());
        if any {
            drop_all(self.id());
        }
        any
    }

    /// Whether a burst would do anything.
    pub(crate) fn has_work(&self) -> bool {
        self.0.has_work()
    }

    /// Whether no strip is here or below, ready or blocked.
    pub(crate) fn is_vacant(&self) -> bool {
        self.0.is_vacant()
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
        let killed = local::edit(|forest| forest.close(self.id()));
        discard(local::with(|local| drop_killed(local, killed)));
    }

    /// Wakes `waker` once, now or later, when this root may have work.
    #[cfg(any(feature = "runtime", all(feature = "net", unix, not(runq_loom))))]
    pub(crate) fn watch(&self, waker: &std::task::Waker) {
        self.0.watch(waker);
    }

    pub(crate) fn unwatch(&self) {
        self.0.unwatch();
    }
}
