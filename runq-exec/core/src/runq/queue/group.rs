//! What a group can do to its queue: turns, priorities, pauses, and waiting for it to empty.

use std::sync::Arc;
use std::task::{Poll, Waker};

use super::public::Runq;
use crate::runq::forest::{End, Place, Policy, Refusal, Turn};
use crate::runq::thread::local;

impl Runq {
    /// A subordinate whose turn goes to the back when it ends. Under a closed queue it is closed.
    pub(crate) fn new_group(
        superior: &Runq,
        policy: Policy,
        name: Option<Arc<str>>,
    ) -> Result<Self, Refusal> {
        let queue = Self::new(if superior.is_closed() {
            Policy::Void
        } else {
            policy
        });
        local::edit(|forest| {
            let node = &mut forest.queues[queue.id()];
            (node.is_group, node.name) = (true, name);
        });
        queue.attach_to(superior).map(|()| queue)
    }

    pub(crate) fn name(&self) -> Option<Arc<str>> {
        self.read(|node| node.name.clone())
    }

    pub(crate) fn is_root(&self) -> bool {
        self.read(|node| node.superior.is_none())
    }

    pub(crate) fn turn(&self) -> Turn {
        self.read(|node| node.turn.size())
    }

    /// A new size ends a turn that is under way.
    pub(crate) fn set_turn(&self, size: Turn) {
        let queue = self.id();
        local::edit(|forest| {
            let node = &mut forest.queues[queue];
            if node.turn.size() == size {
                return;
            }
            let was_cut_short = node.place == Place::Queued && node.turn.has_begun();
            node.turn.resize(size);
            // Left at the front, it would get a second turn in a row.
            if was_cut_short {
                forest.unlink_turn(queue);
                forest.queue_turn(queue, End::Back);
            }
            forest.interrupt = true;
        });
    }

    pub(crate) fn priority(&self) -> i32 {
        self.read(|node| node.priority)
    }

    pub(crate) fn set_priority(&self, priority: i32) {
        let queue = self.id();
        local::edit(|forest| {
            let node = &forest.queues[queue];
            if node.priority == priority {
                return;
            }
            let is_queued = node.place == Place::Queued;
            if is_queued {
                forest.unlink_turn(queue);
            }
            forest.queues[queue].priority = priority;
            if is_queued {
                forest.queue_turn(queue, End::Back);
            }
            forest.interrupt = true;
        });
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.read(|node| node.paused)
    }

    /// Takes the queue's turn away. Its strips go on becoming ready.
    pub(crate) fn pause(&self) {
        local::edit(|forest| {
            forest.queues[self.id()].paused = true;
            forest.withdraw(self.id());
            forest.interrupt = true;
        });
    }

    pub(crate) fn resume(&self) {
        local::edit(|forest| {
            let node = &mut forest.queues[self.id()];
            node.paused = false;
            node.must_announce = true;
            if !node.is_empty() {
                forest.announce(self.id());
            }
        });
    }

    /// Like `kill`, but leaves the dropping to the executor.
    pub(crate) fn kill_later(&self) {
        // The executor has gone, yet a subordinate that was attached since may have strips.
        if self.is_closed() {
            return self.kill();
        }
        if let Some(executor) = self.executor() {
            executor.queue_remote_tasks();
        }
        local::edit(|forest| forest.kill_later(self.id()));
    }

    /// Ready when no strip is here or below. `joiner` is the caller's entry among those who wait.
    pub(crate) fn poll_vacant(&self, joiner: &mut Option<usize>, waker: &Waker) -> Poll<()> {
        if let Some(executor) = self.executor() {
            executor.queue_remote_tasks();
        }
        let waker = waker.clone();
        let (poll, _left_over) = local::edit(|forest| {
            let node = &mut forest.queues[self.id()];
            if node.occupancy == 0 {
                return (Poll::Ready(()), Some(waker));
            }
            (Poll::Pending, node.joiners.set_waker(joiner, waker))
        });
        poll
    }

    pub(crate) fn remove_joiner(&self, joiner: usize) {
        let _waker = local::edit(|forest| forest.queues[self.id()].joiners.remove(joiner));
    }
}
