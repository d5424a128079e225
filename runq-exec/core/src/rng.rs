//! Random numbers that every run, release and platform repeats.

use std::cell::Cell;

/// Evenly spread numbers that are the same in every run: SplitMix64.
///
/// A counter would not do. Two `select!`s in one loop would each see every second value.
#[derive(Default)]
pub(crate) struct Dice(Cell<u64>);

impl Dice {
    pub(crate) const fn new() -> Self {
        Self(Cell::new(0))
    }

    pub(crate) fn seeded(seed: u64) -> Self {
        Self(Cell::new(scramble(seed)))
    }

    #[inline]
    pub(crate) fn bits(&self) -> u64 {
        self.0.set(self.0.get().wrapping_add(0x9e37_79b9_7f4a_7c15));
        scramble(self.0.get())
    }

    /// A number below `sides`.
    #[inline]
    pub(crate) fn roll(&self, sides: u32) -> u32 {
        (((self.bits() >> 32) * u64::from(sides)) >> 32) as u32
    }
}

/// Mixes the bits, so that close inputs give unrelated outputs. Replay tokens depend on this function.
#[inline]
pub(crate) fn scramble(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}
