//! Maps for what only some slots have.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use super::word::Key;

pub(super) type KeyMap<T> = HashMap<Key, T, BuildHasherDefault<KeyHasher>>;

/// Removes an entry, and gives back memory that the map has outgrown.
pub(super) fn take_from<T>(map: &mut KeyMap<T>, key: Key) -> Option<T> {
    let value = map.remove(&key);
    if map.capacity() > 1024.max(8 * map.len()) {
        map.shrink_to(2 * map.len());
    }
    value
}

/// Keys are small integers of our own choosing, so one multiplication spreads them well enough.
#[derive(Default)]
pub(super) struct KeyHasher(u64);

impl Hasher for KeyHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u32(byte.into()));
    }

    fn write_u32(&mut self, key: u32) {
        self.0 = (self.0 ^ u64::from(key)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
