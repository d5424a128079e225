//! Random numbers that every run, release and platform repeats.

use std::cell::Cell;

/// SplitMix64. A counter would not do: two `select!`s in one loop would each see every second value.
pub(crate) struct Rng(Cell<u64>);

impl Rng {
    pub(crate) const fn new() -> Self {
        Self(Cell::new(0))
    }

    /// A simulation replays a `select!` only while these numbers stay the same.
    #[inline]
    pub(crate) fn below(&self, bound: u32) -> u32 {
        let mut bits = self.0.get().wrapping_add(0x9e37_79b9_7f4a_7c15);
        self.0.set(bits);
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((((bits ^ (bits >> 31)) >> 32) * u64::from(bound)) >> 32) as u32
    }
}
