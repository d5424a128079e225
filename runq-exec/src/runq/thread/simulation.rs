//! What a simulation needs of the thread's slots, wakers and ids.

use std::task::Waker;

use super::local;
use super::waker;
use crate::runq::ids::{Key, QueueId, Word};

/// Wakes a strip although nothing that it waits for has happened.
pub(crate) fn wake_slot(key: Key) {
    local::wake(local::with(|local| {
        Word::any_occupant(local.owner.get(), key)
    }));
}

/// Gives a ready strip a new waker, so that its earlier ones no longer wake it.
pub(crate) fn renew_waker(key: Key) {
    local::edit(|forest| {
        let generation = &mut forest.slots[key].generation;
        *generation = generation.wrapping_add(1).max(1);
    });
}

/// Whether `waker` wakes a strip directly, rather than through some combinator.
pub(crate) fn is_strip_waker(waker: &Waker) -> bool {
    waker::word_of(waker).is_some()
}

/// Has the thread call `observer` whenever it clones a strip's waker. Returns the one before.
pub(crate) fn observe_waker_clones(observer: Option<fn()>) -> Option<fn()> {
    local::with(|local| local.clone_observer.replace(observer))
}

/// How far the thread's ids have got, and where the next unbroken run of them starts.
pub(crate) fn mark_serials() -> (u64, u64) {
    local::with(local::Local::mark_serials)
}

/// What `look` first gives, from `queue` up to its root.
pub(crate) fn find_above<T>(queue: QueueId, look: impl FnMut(QueueId) -> Option<T>) -> Option<T> {
    local::read(|forest| forest.lineage(queue).find_map(look))
}
