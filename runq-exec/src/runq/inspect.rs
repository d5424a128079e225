//! Looking at strips without running them.

use std::sync::Arc;

use super::cell::TaskRef;
use super::forest::{Forest, QueueId};
use super::word::{Id, Key};

/// A strip that is not a turn.
#[derive(Clone)]
pub(crate) struct Leaf {
    pub key: Key,
    pub id: Id,
    pub queue: QueueId,
    /// For a spawned task.
    pub task: Option<TaskRef>,
    pub name: Option<Arc<str>>,
    /// Whether it is the future of a `block_on`.
    pub is_main: bool,
}

impl Forest {
    pub fn leaf(&self, key: Key) -> Leaf {
        let slot = &self.slots[key];
        let (id, task) = match (&slot.task, self.guests.get(&key)) {
            (Some(task), _) => (task.id(), Some(task.share())),
            (None, Some(guest)) => (guest.id, None),
            (None, None) => {
                let task = TaskRef::current().expect("only the running task leaves its slot");
                (task.id(), Some(task))
            }
        };
        let (queue, name) = (slot.queue, self.names.get(&key).cloned());
        Leaf {
            key,
            id,
            queue,
            task,
            name,
            is_main: self.queues[queue].main == Some(key),
        }
    }
}
