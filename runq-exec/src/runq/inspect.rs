//! Looking at strips without running them.

use std::sync::Arc;

use super::cell::TaskRef;
use super::forest::{Forest, QueueId};
use super::local;
use super::order::Reach;
use super::queue::Runq;
use super::slots::State;
use super::word::{Generation, Id, Key};

/// A strip that is not a turn.
#[derive(Clone)]
pub(crate) struct Leaf {
    pub key: Key,
    pub id: Id,
    pub queue: QueueId,
    /// For a spawned task.
    pub task: Option<TaskRef>,
    pub name: Option<Arc<str>>,
    /// The name of its queue, or of the nearest above that has one.
    pub group: Option<Arc<str>>,
    /// Whether it is the future of a `block_on`.
    pub is_main: bool,
}

impl Forest {
    pub fn leaf(&self, key: Key) -> Leaf {
        self.try_leaf(key)
            .expect("only the running task leaves its slot")
    }

    /// `None` for a task that is out of its slot and is not the current one: its output is being
    /// dropped, or it is in the middle of dropping another task.
    pub fn try_leaf(&self, key: Key) -> Option<Leaf> {
        let slot = &self.slots[key];
        let (id, task) = match (&slot.task, self.guests.get(&key)) {
            (Some(task), _) => (task.id(), Some(task.share())),
            (None, Some(guest)) => (guest.id, None),
            (None, None) => {
                let task = TaskRef::current().filter(|task| task.key() == key)?;
                (task.id(), Some(task))
            }
        };
        let (queue, name) = (slot.queue, self.names.get(&key).cloned());
        Some(Leaf {
            key,
            id,
            queue,
            task,
            name,
            group: self.group_name(queue),
            is_main: self.queues[queue].main == Some(key),
        })
    }

    /// The name of `queue`, or of the nearest above that has one.
    pub fn group_name(&self, queue: QueueId) -> Option<Arc<str>> {
        self.lineage(queue)
            .find_map(|queue| self.queues[queue].name.clone())
    }
}

/// A strip that was ready when it was listed.
pub(crate) struct ReadyStrip {
    key: Key,
    generation: Generation,
}

impl ReadyStrip {
    /// Its key, if it is still ready and no queue above it has been paused.
    pub(crate) fn key_if_runnable(&self) -> Option<Key> {
        local::read(|forest| {
            let slot = forest.slots.get(self.key as usize)?;
            let runnable = (slot.state, slot.generation) == (State::Ready, self.generation)
                && forest
                    .lineage(slot.queue)
                    .all(|queue| !forest.queues[queue].paused);
            runnable.then_some(self.key)
        })
    }
}

impl Runq {
    /// The ready strips at any depth, in the order of their queues.
    pub(crate) fn ready_strips(&self) -> Vec<ReadyStrip> {
        let mut found = Vec::new();
        local::read(|forest| {
            forest.walk_ready(self.id(), Reach::All, &mut |key, slot, _| {
                let generation = slot.generation;
                found.push(ReadyStrip { key, generation });
                true
            })
        });
        found
    }
}
