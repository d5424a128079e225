//! The shape of a tree of queues, and how long each queue in it lives.
//!
//! A queue lives while a `Runq` names it or one below it. Past that, a subordinate lives on until
//! its strips have ended, and a root is killed, since nobody can step it any more.

use std::fmt;
use std::iter;
use std::sync::Arc;

use super::data::Forest;
use super::node::{Place, Superior};
use super::slots::State;
use crate::runq::ids::QueueId;

/// The most queues that may stand above one.
pub(in crate::runq) const MAX_DEPTH: usize = 128;

/// Why one queue cannot become the subordinate of another.
pub(crate) enum Refusal {
    Cycle,
    SecondSuperior,
    ExecutorRoot,
    TooDeep,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cycle => f.write_str("a runq cannot be subordinate to itself: that is a cycle"),
            Self::SecondSuperior => f.write_str("this runq already has a superior"),
            Self::ExecutorRoot => f.write_str("an executor's root runq cannot have a superior"),
            Self::TooDeep => {
                write!(
                    f,
                    "runqs and groups nest to a limit of {MAX_DEPTH} (Runq::MAX_DEPTH)"
                )
            }
        }
    }
}

impl Forest {
    /// `queue`, then each queue above it.
    pub fn lineage(&self, queue: QueueId) -> impl Iterator<Item = QueueId> {
        iter::successors(Some(queue), |&queue| {
            Some(self.queues[queue].superior?.queue)
        })
    }

    pub fn root_of(&self, queue: QueueId) -> QueueId {
        self.lineage(queue).last().unwrap_or(queue)
    }

    /// The name of `queue`, or of the nearest above that has one.
    pub fn group_name(&self, queue: QueueId) -> Option<Arc<str>> {
        self.lineage(queue)
            .find_map(|queue| self.queues[queue].name.clone())
    }

    pub fn inferiors(&self, queue: QueueId) -> impl Iterator<Item = QueueId> {
        self.queues[queue]
            .inferiors
            .iter(&self.slots)
            .map(|turn| self.slots[turn].queue)
    }

    /// `top` and every queue below it, level by level, each with its distance from `top`.
    pub fn subtree(&self, top: QueueId) -> Vec<(QueueId, usize)> {
        let mut found = vec![(top, 0)];
        let mut next = 0;
        while let Some(&(queue, depth)) = found.get(next) {
            found.extend(self.inferiors(queue).map(|inferior| (inferior, depth + 1)));
            next += 1;
        }
        found
    }

    /// The caller holds both queues.
    pub fn attach(&mut self, superior: QueueId, inferior: QueueId) -> Result<(), Refusal> {
        if self.lineage(superior).any(|above| above == inferior) {
            return Err(Refusal::Cycle);
        } else if self.queues[inferior].superior.is_some() {
            return Err(Refusal::SecondSuperior);
        } else if self.queues[inferior].executor.is_some() {
            return Err(Refusal::ExecutorRoot);
        }
        let height = self.subtree(inferior).last().map_or(0, |&(_, depth)| depth);
        if self.lineage(superior).count() + height > MAX_DEPTH {
            return Err(Refusal::TooDeep);
        }

        let turn = self.slots.insert(inferior, 0, State::Turn);
        let above = &mut self.queues[superior];
        above.inferiors.push_back(&mut self.slots, turn);
        above.holds += 1;
        let node = &mut self.queues[inferior];
        node.superior = Some(Superior {
            queue: superior,
            turn,
        });
        node.must_announce = true;
        let (is_ready, is_occupied) = (!node.is_empty(), node.occupancy > 0);
        if is_occupied {
            self.note_occupied(superior);
        }
        if is_ready {
            self.announce(inferior);
        }
        Ok(())
    }

    pub fn hold(&mut self, mut queue: QueueId) {
        loop {
            let node = &mut self.queues[queue];
            node.holds += 1;
            match node.superior {
                Some(superior) if node.holds == 1 => queue = superior.queue,
                _ => return,
            }
        }
    }

    /// Gives up a hold. Returns the root if that was the last hold on a tree that still has
    /// strips: the caller must kill it.
    #[must_use]
    pub fn release(&mut self, mut queue: QueueId) -> Option<QueueId> {
        loop {
            let node = &mut self.queues[queue];
            node.holds -= 1;
            if node.holds > 0 {
                return None;
            }
            let superior = node.superior;
            let freed = self.free_if_unused(queue);
            match superior {
                Some(superior) => queue = superior.queue,
                None => return (!freed).then_some(queue),
            }
        }
    }

    #[inline(never)]
    pub fn note_occupied(&mut self, mut queue: QueueId) {
        loop {
            let node = &mut self.queues[queue];
            node.occupancy += 1;
            match node.superior {
                Some(superior) if node.occupancy == 1 => queue = superior.queue,
                _ => return,
            }
        }
    }

    #[inline(never)]
    pub fn note_vacant(&mut self, mut queue: QueueId) {
        loop {
            let node = &mut self.queues[queue];
            node.occupancy -= 1;
            if node.occupancy > 0 {
                return;
            }
            if node.joiners.any_waiting() {
                self.deferred_wakers.extend(node.joiners.take_wakers());
                self.interrupt = true;
            }
            let superior = node.superior;
            self.free_if_unused(queue);
            let Some(superior) = superior else { return };
            queue = superior.queue;
        }
    }

    /// Frees `queue` if nothing refers to it. Each caller goes on to its superior afterwards.
    pub fn free_if_unused(&mut self, queue: QueueId) -> bool {
        let node = &self.queues[queue];
        let unused = node.holds == 0
            && node.occupancy == 0
            && node.inferiors.is_empty()
            && node.place != Place::Running;
        if unused {
            let node = self.queues.remove(queue);
            self.deferred_wakers.extend(node.watcher);
            if let Some(Superior { queue: above, turn }) = node.superior {
                self.queues[above].inferiors.remove(&mut self.slots, turn);
                self.free_slot(turn);
            }
        }
        unused
    }
}
