//! A slab whose values can be listed in a time that does not depend on how many it once held.

use slab::Slab;

use crate::choice::is_simulated;

/// Room for this many values is never given back.
const KEPT: usize = 1024;

pub(super) struct DenseSlab<T> {
    /// Each key's index in `values`.
    indices: Slab<usize>,
    values: Vec<(usize, T)>,
}

impl<T> DenseSlab<T> {
    pub fn new() -> Self {
        Self {
            indices: Slab::new(),
            values: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn vacant_key(&self) -> usize {
        self.indices.vacant_key()
    }

    pub fn insert(&mut self, value: T) {
        let key = self.indices.insert(self.values.len());
        self.values.push((key, value));
    }

    pub fn remove(&mut self, key: usize) -> T {
        let index = self.indices.remove(key);
        let (_, value) = self.values.swap_remove(index);
        if let Some(&(moved, _)) = self.values.get(index) {
            self.indices[moved] = index;
        }
        if self.values.capacity() > KEPT.max(8 * self.len()) {
            self.values.shrink_to(2 * self.len());
        }
        // Keys set the order of aborts, which a replay must repeat.
        if self.values.is_empty() && self.indices.capacity() > KEPT && !is_simulated() {
            self.indices = Slab::new();
        }
        value
    }

    /// The values, in the order of their keys.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        let mut sorted = Vec::from_iter(&self.values);
        sorted.sort_unstable_by_key(|(key, _)| *key);
        sorted.into_iter().map(|(_, value)| value)
    }

    /// Takes out every value, in the order of their keys.
    pub fn take_all(&mut self) -> impl Iterator<Item = T> + use<T> {
        let mut values = std::mem::replace(self, Self::new()).values;
        values.sort_unstable_by_key(|(key, _)| *key);
        values.into_iter().map(|(_, value)| value)
    }
}
