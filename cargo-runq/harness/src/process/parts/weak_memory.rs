//! What a process keeps under `--weak-memory`.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::memory::Memory;

pub struct WeakMemory {
    pub memory: RefCell<Memory>,
    /// How many points are listed for each pair of a load and a store.
    pub visits: RefCell<FxHashMap<u64, u32>>,
    pub volatile_sites: Vec<u32>,
}

impl WeakMemory {
    pub fn new(volatile_sites: Vec<u32>) -> Self {
        Self {
            memory: RefCell::new(Memory::new()),
            visits: RefCell::default(),
            volatile_sites,
        }
    }
}
