//! Which strip the thread is running, and what it is about to wait on.

use std::sync::Arc;

use super::local;
use crate::runq::forest::{Marks, State, WaitNote};
use crate::runq::ids::Id;
use crate::runq::task::current_task;

/// The id of the task that is being polled or dropped, or of a `block_on`'s future in its poll.
pub(crate) fn current_id() -> Option<Id> {
    if let Some(task) = current_task() {
        return Some(task.id());
    }
    let key = local::with(|local| local.running.get().key());
    local::read(|forest| {
        let bare = forest.bare_strips.get(&key)?;
        (forest.queues[forest.slots[key].queue].main == Some(key)).then_some(bare.id)
    })
}

/// The name of the task that is being polled or dropped.
pub(crate) fn current_name() -> Option<Arc<str>> {
    let task = current_task()?;
    local::read(|forest| forest.names.get(&task.key()).cloned())
}

/// Records that the running strip, if there is one, is about to wait on `note`.
#[inline]
pub(crate) fn note_wait(note: WaitNote) {
    local::with(|local| {
        let key = local.running.get().key();
        let forest = &mut *local.forest.borrow_mut();
        let running = forest
            .slots
            .get_mut(key)
            .filter(|slot| slot.state == State::Running);
        let Some(slot) = running else { return };
        if forest.waits.len() <= key as usize {
            forest.waits.resize(key as usize + 1, [None; 2]);
        }
        let waits = &mut forest.waits[key as usize];
        if slot.marks.any_of(Marks::NOTED) {
            // A future that is polled twice must not crowd out the next.
            if waits[0] != Some(note) {
                waits[1].get_or_insert(note);
            }
        } else {
            slot.marks = slot.marks | Marks::NOTED;
            *waits = [Some(note), None];
        }
    });
}
