//! The first half of killing: every strip is taken out before any is dropped.

use std::mem;

use super::data::Forest;
use super::node::Policy;
use super::slots::{Marks, State};
use crate::runq::ids::{Key, QueueId};

impl Forest {
    /// Marks the strips at and below `top` as killed, and unqueues them. The caller must drop them.
    #[must_use]
    pub fn mark_killed(&mut self, top: QueueId) -> Vec<Key> {
        self.interrupt = true;
        if self.queues[top].occupancy == 0 {
            return Vec::new();
        }
        let members = |(queue, _)| self.queues[queue].members.iter(&self.slots);
        let mut killed: Vec<Key> = self.subtree(top).into_iter().flat_map(members).collect();
        killed.retain(|&key| {
            let slot = &mut self.slots[key];
            let (state, queue) = (slot.state, slot.queue);
            match state {
                State::Ready | State::Blocked => slot.state = State::Killed,
                State::Running => slot.marks = slot.marks | Marks::KILLED,
                State::Killed | State::Turn | State::Free => {}
            }
            if state == State::Ready {
                self.dequeue(queue, key);
            }
            matches!(state, State::Ready | State::Blocked)
        });
        killed
    }

    /// Like `mark_killed`, but leaves the strips for the executor to drop.
    pub fn kill_later(&mut self, top: QueueId) {
        let mut killed = self.mark_killed(top);
        let root = self.root_of(top);
        let root = &mut self.queues[root];
        if !killed.is_empty() {
            root.killed.append(&mut killed);
            self.deferred_wakers.extend(root.watcher.take());
        }
    }

    /// Makes the tree under `root` refuse strips for good, and marks those that it has as killed.
    #[must_use]
    pub fn close(&mut self, root: QueueId) -> Vec<Key> {
        if self.queues[root].inferiors.is_empty() {
            self.queues[root].policy = Policy::Void;
        } else {
            for (queue, _) in self.subtree(root) {
                self.queues[queue].policy = Policy::Void;
            }
        }
        let mut killed = mem::take(&mut self.queues[root].killed);
        killed.append(&mut self.mark_killed(root));
        killed
    }
}
