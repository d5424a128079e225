//! The latest strip that a run has met in each slot.

use std::collections::HashMap;

use runq_exec_core::seam::Key;
use runq_exec_core::task::Id;
use runq_exec_search::model::TaskIndex;
use rustc_hash::FxBuildHasher;

/// Higher keys are hashed. A thread that once had many tasks gives them out to small runs too.
const INDEXED_KEYS: usize = 1024;

type Occupant = (Id, TaskIndex);

pub(super) struct Occupants {
    low: Vec<Option<Occupant>>,
    high: HashMap<Key, Occupant, FxBuildHasher>,
}

impl Occupants {
    pub fn new() -> Self {
        Self {
            low: vec![None; 16],
            high: HashMap::default(),
        }
    }

    #[inline(always)]
    pub fn get(&self, key: Key) -> Option<Occupant> {
        match self.low.get(key as usize) {
            Some(&occupant) => occupant,
            None => self.high.get(&key).copied(),
        }
    }

    /// Returns the one before.
    pub fn insert(&mut self, key: Key, occupant: Occupant) -> Option<Occupant> {
        let index = key as usize;
        if index >= INDEXED_KEYS {
            return self.high.insert(key, occupant);
        }
        if self.low.len() <= index {
            self.low.resize(INDEXED_KEYS.min(index + 8), None);
        }
        self.low[index].replace(occupant)
    }

    pub fn clear(&mut self) {
        self.low.clear();
        self.high.clear();
    }

    pub fn iter(&self) -> impl Iterator<Item = Occupant> {
        self.low.iter().flatten().chain(self.high.values()).copied()
    }
}
