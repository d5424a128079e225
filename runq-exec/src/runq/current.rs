//! Which task the thread is running.

use std::sync::Arc;

use super::cell::TaskRef;
use super::local;
use super::word::Id;

/// The id of the task that is being polled or dropped, or of a `block_on`'s future in its poll.
pub(crate) fn current_id() -> Option<Id> {
    if let Some(task) = TaskRef::current() {
        return Some(task.id());
    }
    let key = local::with(|local| local.running.get().key());
    local::read(|forest| {
        let guest = forest.guests.get(&key)?;
        (forest.queues[forest.slots[key].queue].main == Some(key)).then_some(guest.id)
    })
}

/// The name of the task that is being polled or dropped.
pub(crate) fn current_name() -> Option<Arc<str>> {
    let task = TaskRef::current()?;
    local::read(|forest| forest.names.get(&task.key()).cloned())
}
