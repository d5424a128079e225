//! Seeded choices. Each job has its own, so what it does is independent of the threads' timing.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

pub struct Rng(DefaultHasher);

impl Rng {
    pub fn new(seed: u64) -> Self {
        let mut state = DefaultHasher::new();
        seed.hash(&mut state);
        Self(state)
    }

    pub fn number(&mut self) -> u64 {
        self.0.write_u8(0);
        self.0.finish()
    }

    pub fn fork(&mut self) -> Self {
        Self::new(self.number())
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.number() % limit as u64) as usize
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    /// From zero to two milliseconds, and mostly far less.
    pub fn moment(&mut self) -> Duration {
        Duration::from_micros(self.below(2000) as u64 >> self.below(8))
    }
}
