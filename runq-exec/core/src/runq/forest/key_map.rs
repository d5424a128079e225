//! Maps for what only some slots have.

use std::collections::HashMap;

use rustc_hash::FxBuildHasher;

use crate::runq::ids::Key;

pub(in crate::runq) type KeyMap<T> = HashMap<Key, T, FxBuildHasher>;

/// Removes an entry, and gives back memory that the map has outgrown.
pub(in crate::runq) fn take_from<T>(map: &mut KeyMap<T>, key: Key) -> Option<T> {
    let value = map.remove(&key);
    if map.capacity() > 1024.max(8 * map.len()) {
        map.shrink_to(2 * map.len());
    }
    value
}
