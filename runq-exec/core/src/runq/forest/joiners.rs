//! Those who wait for a queue to empty.

use std::mem;
use std::task::Waker;

use slab::Slab;

use crate::choice::is_simulated;
use crate::sync::WakerMap;

/// With room for more joiners than this, an emptied table gives its memory back.
const KEPT_JOINERS: usize = 1024;

#[derive(Default)]
pub(in crate::runq) struct Joiners {
    keys: Slab<()>,
    /// Only of those that have not been woken, so that a wake visits no others.
    wakers: WakerMap,
}

impl Joiners {
    /// Gives `joiner` a key if it has none. Returns the waker that `waker` replaces.
    pub fn set_waker(&mut self, joiner: &mut Option<usize>, waker: Waker) -> Option<Waker> {
        let key = *joiner.get_or_insert_with(|| self.keys.insert(()));
        self.wakers.insert(key as u64, waker)
    }

    pub fn remove(&mut self, joiner: usize) -> Option<Waker> {
        self.keys.remove(joiner);
        // Keys set the order of wakes, which a replay must repeat.
        if self.keys.is_empty() && self.keys.capacity() > KEPT_JOINERS && !is_simulated() {
            self.keys = Slab::new();
        }
        self.wakers.remove(&(joiner as u64))
    }

    #[inline]
    pub fn any_waiting(&self) -> bool {
        !self.wakers.is_empty()
    }

    pub fn take_wakers(&mut self) -> impl Iterator<Item = Waker> + use<> {
        mem::take(&mut self.wakers).into_values()
    }
}
