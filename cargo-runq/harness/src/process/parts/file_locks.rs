//! Locks on files, which stay the kernel's. A thread that must wait for one tries again whenever
//! any may have been released.

use std::cell::RefCell;
use std::collections::BTreeSet;

use crate::descriptors::file::{ANY, State};

#[derive(Default)]
pub struct FileLocks {
    /// The device and inode of each file that the run has locked at any time.
    pub taken: RefCell<BTreeSet<(u64, u64)>>,
    pub changes: State,
}

impl FileLocks {
    pub fn note_change(&self) {
        self.changes.notify(ANY);
    }
}
