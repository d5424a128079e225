//! The groups that an executor keeps alive for their `Handle`s.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use slab::Slab;

use super::remote::{GroupRef, Remote};
use crate::runq::{QueueId, Runq, find_above};
use crate::sync::AtomicBool;

#[derive(Default)]
pub(super) struct GroupTable {
    /// By the key of each `GroupRef`, which cannot hold a queue itself because it is `Send`.
    held: RefCell<Slab<Runq>>,
    /// The groups to which `Handle::current` belongs, in them and below them.
    defaults: RefCell<Option<HashMap<QueueId, Arc<GroupRef>>>>,
}

impl GroupTable {
    /// Below a default, the result refuses spawns whenever that does.
    pub(super) fn hold(&self, remote: &Arc<Remote>, queue: &Runq) -> Arc<GroupRef> {
        // Otherwise the table would grow with every handle made while the executor is not running.
        self.release(remote.take_released());
        let refusing = match self.default_for(queue.id()) {
            Some(default) => default.refusing.clone(),
            None => Arc::new(AtomicBool::new(false)),
        };
        Arc::new(GroupRef {
            remote: remote.clone(),
            queue: queue.id(),
            key: self.held.borrow_mut().insert(queue.clone()),
            refusing,
        })
    }

    pub(super) fn release(&self, keys: Vec<usize>) {
        for key in keys {
            let _dropped_outside_the_borrow = self.held.borrow_mut().remove(key);
        }
    }

    /// Lasts as long as the executor.
    pub(super) fn add_default(&self, group: Arc<GroupRef>) {
        let mut defaults = self.defaults.borrow_mut();
        defaults.get_or_insert_default().insert(group.queue, group);
    }

    /// The nearest default at or above `queue`. Only a simulation makes any.
    pub(super) fn default_for(&self, queue: QueueId) -> Option<Arc<GroupRef>> {
        let defaults = self.defaults.borrow();
        let defaults = defaults.as_ref()?;
        find_above(queue, |it| defaults.get(&it).cloned())
    }
}
