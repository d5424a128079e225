//! What running strips reports back.

use crate::unwind::FirstPanic;

/// What became of a strip after its step.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Outcome {
    #[default]
    Blocked,
    /// It is ready again.
    Yielded,
    /// It is ready again, having run out of budget.
    Spent,
    Ended,
}

/// What a burst did. The caller must resume `panic`.
#[derive(Default)]
#[must_use]
pub struct Progress {
    pub polls: u32,
    /// What became of the strip, if the burst was limited to one.
    pub outcome: Outcome,
    pub ran_thunk: bool,
    pub main_ended: bool,
    /// Whether the strip taken from the top queue has ended its step; a turn takes many bursts.
    pub step_ended: bool,
    pub panic: FirstPanic,
}
