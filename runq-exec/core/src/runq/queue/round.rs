//! The strips of one round of ticks.

use super::public::Runq;
use crate::runq::forest::{Reach, State};
use crate::runq::ids::{Generation, Key};
use crate::runq::thread::local;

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
            forest.walk_ready(self.id(), Reach::All, |key, slot, _| {
                let generation = slot.generation;
                found.push(ReadyStrip { key, generation });
                true
            })
        });
        found
    }
}
