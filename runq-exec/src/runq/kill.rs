//! Killing: first every strip is taken out, then each is dropped.

use std::mem;

use super::cell::Ended;
use super::forest::{Forest, QueueId};
use super::local::Local;
use super::node::Policy;
use super::slots::{Marks, State};
use super::word::Key;
use crate::unwind::{FirstPanic, Payload, discard};

impl Forest {
    /// Takes the strips at and below `top` out of the running. The caller must bury them.
    #[must_use]
    pub fn doom(&mut self, top: QueueId) -> Vec<Key> {
        self.interrupt = true;
        if self.queues[top].occupancy == 0 {
            return Vec::new();
        }
        let members = |(queue, _)| self.queues[queue].members.iter(&self.slots);
        let mut victims: Vec<Key> = self.subtree(top).into_iter().flat_map(members).collect();
        victims.retain(|&key| {
            let slot = &mut self.slots[key];
            let (state, queue) = (slot.state, slot.queue);
            match state {
                State::Ready | State::Blocked => slot.state = State::Doomed,
                State::Running => slot.marks = slot.marks | Marks::KILLED,
                State::Doomed | State::Turn | State::Free => {}
            }
            if state == State::Ready {
                self.dequeue(queue, key);
            }
            matches!(state, State::Ready | State::Blocked)
        });
        victims
    }

    /// Dooms the strips at and below `top`, and leaves them for the executor to bury.
    pub fn doom_for_later(&mut self, top: QueueId) {
        let mut victims = self.doom(top);
        let root = self.root_of(top);
        let root = &mut self.queues[root];
        if !victims.is_empty() {
            root.doomed.append(&mut victims);
            self.alerts.extend(root.watcher.take());
        }
    }

    /// Makes the tree under `root` refuse strips for good, and dooms those that it has.
    #[must_use]
    pub fn close(&mut self, root: QueueId) -> Vec<Key> {
        if self.queues[root].inferiors.is_empty() {
            self.queues[root].policy = Policy::Void;
        } else {
            for (queue, _) in self.subtree(root) {
                self.queues[queue].policy = Policy::Void;
            }
        }
        let mut victims = mem::take(&mut self.queues[root].doomed);
        victims.append(&mut self.doom(root));
        victims
    }
}

impl Local {
    /// Drops doomed strips. Each stays a member until its destructor has returned, so that a
    /// `join` never ends early, and what the destructor spawns joins the same queue. One that
    /// panics does not stop the rest.
    pub fn bury(&self, victims: Vec<Key>) -> FirstPanic {
        let mut panic = FirstPanic::default();
        for key in victims {
            let mut forest = self.forest.borrow_mut();
            let queue = forest.slots[key].queue;
            let outer = (self.serving.get(), self.burying.replace(Some(queue)));
            if outer
                .0
                .is_some_and(|served| forest.root_of(served) == forest.root_of(queue))
            {
                self.serving.set(Some(queue));
            }
            if let Some(task) = forest.slots[key].task.take() {
                drop(forest);
                self.publish(queue, task.cancel(), &mut panic);
            } else {
                let strip = forest.remove_guest(key);
                drop(forest);
                panic.guard(|| drop(strip));
            }
            self.serving.set(outer.0);
            self.burying.set(outer.1);
            panic.guard(|| self.edit(|forest| forest.dismiss(queue, key)));
        }
        panic
    }

    /// Hands a task's result to its handle. A panic that nobody takes follows the root's policy.
    #[inline(always)]
    pub fn publish(&self, queue: QueueId, ended: Ended, panic: &mut FirstPanic) {
        if let Some(payload) = ended.publish() {
            self.handle_unclaimed(queue, payload, panic);
        }
    }

    #[cold]
    fn handle_unclaimed(&self, queue: QueueId, payload: Payload, panic: &mut FirstPanic) {
        let mut forest = self.forest.borrow_mut();
        let unwinds = forest.queues[forest.root_of(queue)].unwinds;
        forest.interrupt = true;
        drop(forest);
        if unwinds {
            panic.record(payload)
        } else {
            discard(payload)
        }
    }
}
