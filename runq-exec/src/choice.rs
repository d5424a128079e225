//! The points at which more than one order is correct, and who picks among them.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::sync::per_thread;

/// What is being chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Choice {
    /// Which enabled branch a `select!` polls first. Made once for each `select!`.
    SelectOrder,
    /// Which unfinished branch a `join!` or `try_join!` polls first. Made at each poll.
    JoinOrder,
    /// Which woken child of a `scope`, or its body, is polled next. They count in wake order.
    ScopeChild,
    /// Whether a pool starts its new tasks in the middle of a round.
    EarlyStart,
}

/// Makes a thread's choices in place of production.
pub(crate) trait Chooser {
    /// Picks a number below `options`, which is at least 2. Production picks 0.
    fn choose(&self, kind: Choice, options: usize) -> usize;
}

per_thread! {
    static CHOOSER: RefCell<Option<Rc<dyn Chooser>>> = RefCell::new(None);
}

/// Replaces the thread's chooser, and returns the one before.
pub(crate) fn install(chooser: Option<Rc<dyn Chooser>>) -> Option<Rc<dyn Chooser>> {
    CHOOSER.with(|installed| installed.replace(chooser))
}

/// Whether the thread is in a simulation.
pub(crate) fn is_simulated() -> bool {
    CHOOSER.with(|installed| installed.borrow().is_some())
}

/// Picks one of `options`, counting from production's, which is 0.
#[inline]
pub(crate) fn choose(kind: Choice, options: usize) -> usize {
    if options < 2 {
        return 0;
    }
    let chooser = CHOOSER.with(|installed| installed.borrow().clone());
    chooser.map_or(0, |chooser| chooser.choose(kind, options))
}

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

/// Spreads each bit over all the others. Replay tokens depend on this function.
#[inline]
pub(crate) fn scramble(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}
