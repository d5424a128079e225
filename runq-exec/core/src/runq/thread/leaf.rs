//! A description of one strip, which outlasts it.

use std::sync::Arc;

use super::local;
use crate::runq::forest::Forest;
use crate::runq::ids::{Id, Key, QueueId};
use crate::runq::task::{TaskRef, current_task};

/// A strip that is not a turn.
#[derive(Clone)]
pub struct Leaf {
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

impl Leaf {
    pub(in crate::runq) fn of(forest: &Forest, key: Key) -> Self {
        Self::try_of(forest, key).expect("only the running task leaves its slot")
    }

    /// `None` for a task that is out of its slot and is not the current one: its output is being
    /// dropped, or it is in the middle of dropping another task.
    pub(in crate::runq) fn try_of(forest: &Forest, key: Key) -> Option<Self> {
        let slot = &forest.slots[key];
        let (id, task) = if let Some(task) = &slot.task {
            (task.id(), Some(task.share()))
        } else if let Some(bare) = forest.bare_strips.get(&key) {
            (bare.id, None)
        } else {
            let task = current_task().filter(|task| task.key() == key)?;
            (task.id(), Some(task))
        };
        let (queue, name) = (slot.queue, forest.names.get(&key).cloned());
        Some(Self {
            key,
            id,
            queue,
            task,
            name,
            group: forest.group_name(queue),
            is_main: forest.queues[queue].main == Some(key),
        })
    }

    /// The strip in a slot that is ready or blocked.
    pub fn at(key: Key) -> Self {
        local::read(|forest| Self::of(forest, key))
    }

    pub fn is_paused(&self) -> bool {
        local::read(|forest| {
            let is_paused = |queue| forest.queues[queue].paused;
            forest.lineage(self.queue).any(is_paused)
        })
    }
}
