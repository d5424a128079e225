//! Random numbers that every run, release and platform repeats.

use std::cell::Cell;

/// Evenly spread numbers that are the same in every run: SplitMix64. Tokens depend on this type.
pub struct Rng(Cell<u64>);

impl Rng {
    pub fn seeded(seed: u64) -> Self {
        Self(Cell::new(scramble(seed)))
    }

    #[inline]
    pub fn bits(&self) -> u64 {
        self.0.set(self.0.get().wrapping_add(0x9e37_79b9_7f4a_7c15));
        scramble(self.0.get())
    }

    /// A number below `bound`.
    #[inline]
    pub fn below(&self, bound: u32) -> u32 {
        (((self.bits() >> 32) * u64::from(bound)) >> 32) as u32
    }
}

/// Mixes the bits, so that close inputs give unrelated outputs. Replay tokens depend on this function.
#[inline]
pub fn scramble(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}
