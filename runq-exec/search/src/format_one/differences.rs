//! How a run of format 1 differs from today's. Other code asks these methods, and never which format
//! it has.

use crate::model::{Format, StableId, Topic};
use crate::rng::scramble;

impl Format {
    /// The id of a task's child. Those of format 1 have 32 bits.
    pub fn child_id(self, parent: StableId, ordinal: u32) -> StableId {
        match self {
            Self::One => StableId(
                scramble((parent.0 << 32 | u64::from(ordinal)) ^ 0x5bd1_e995) & 0xffff_ffff,
            ),
            Self::Two => parent.child(ordinal),
        }
    }

    /// Whether a run asks about `topic`. One more question would use up a random number, and so
    /// change the rest of a search.
    pub fn asks_about(self, topic: Topic) -> bool {
        self != Self::One || topic as u8 <= Topic::Reorder as u8
    }

    /// Whether tasks that keep waking each other count as a spin. In format 1 only yields do.
    pub fn counts_wakes_as_spin(self) -> bool {
        self != Self::One
    }

    /// Whether more time may pass between a move of the clock and the poll of the task that it woke.
    pub fn delays_after_clock_move(self) -> bool {
        self != Self::One
    }

    /// Whether an exhaustive search leaves out holds of over `LONGEST_LISTED_HOLD` steps.
    pub fn limits_holds(self) -> bool {
        self != Self::One
    }

    /// Whether an HTTP server that shuts down finds the connections in its listener's queue. The
    /// schedules of format 1 have no tasks for those.
    pub fn accepts_at_shutdown(self) -> bool {
        self != Self::One
    }

    /// The values of `Rules::spin_patience` to try, if tokens do not say which one their run had.
    pub(crate) fn fixed_spin_patience(self) -> Option<&'static [u32]> {
        (self == Self::One).then_some(&[10_000, 100])
    }

    /// What to add when a replay has passed.
    pub(crate) fn remark_on_pass(self) -> &'static str {
        match self {
            Self::One => {
                "; its token is from an earlier release, so unless the code has changed, that \
                 release's failure was a false alarm"
            }
            Self::Two => "",
        }
    }
}
