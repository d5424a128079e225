//! What a simulation needs of the thread's slots, wakers and ids.

use std::sync::Arc;

use super::leaf::Leaf;
use super::local;
use super::observed::Observed;
use crate::runq::forest::State;
use crate::runq::ids::{Id, Key, QueueId, Word};
use crate::runq::task::TaskRef;

/// Wakes a strip although nothing that it waits for has happened.
pub fn wake_slot(key: Key) {
    local::wake(local::with(|local| {
        Word::any_occupant(local.owner.get(), key)
    }));
}

/// Gives a ready strip a new waker, so that its earlier ones no longer wake it.
pub fn renew_waker(key: Key) {
    local::edit(|forest| {
        let generation = &mut forest.slots[key].generation;
        *generation = generation.wrapping_add(1).max(1);
    });
}

/// Replaces the thread's observer, and returns the one before.
pub fn set_observer(observer: Option<fn(Observed)>) -> Option<fn(Observed)> {
    local::with(|local| local.set_observer(observer))
}

/// Whether a strip is in the middle of a step.
pub fn is_polling() -> bool {
    local::with(|local| local.running.get() != Word::NONE)
}

/// The strip that a wake of `word` reaches, unless the waker is out of date.
pub fn woken_strip(word: Word) -> Option<(Key, Id)> {
    local::read(|forest| {
        let slot = forest.slots.get(word.key() as usize)?;
        let is_live = matches!(slot.state, State::Blocked | State::Ready);
        (is_live && word.matches(slot.generation)).then_some(())?;
        Some((word.key(), Leaf::try_of(forest, word.key())?.id))
    })
}

/// The slot, name and group of a task that is being cancelled. `None` if it never had a slot.
pub fn place_of(task: &TaskRef) -> Option<(Key, [Option<Arc<str>>; 2])> {
    local::read(|forest| {
        let key = task.key();
        let group = forest.group_name(forest.slots.get(key as usize)?.queue);
        Some((key, [forest.names.get(&key).cloned(), group]))
    })
}

/// How far the thread's ids have got, and where the next unbroken run of them starts.
pub fn mark_serials() -> (u64, u64) {
    local::with(local::Local::mark_serials)
}

/// What `look` first gives, from `queue` up to its root.
pub fn find_above<T>(queue: QueueId, look: impl FnMut(QueueId) -> Option<T>) -> Option<T> {
    local::read(|forest| forest.lineage(queue).find_map(look))
}
