//! How time passes while tasks keep the executor busy for ever.

use std::time::Duration;

/// The polls since the executor was last idle.
#[derive(Clone, Copy)]
pub(super) struct Spin {
    pub first_step: usize,
    /// Those that count towards the clock's next move.
    pub polls: u32,
    /// The furthest that the clock may move next. It starts short and doubles, so that busy tasks
    /// get much done before a distant timeout.
    pub stride: Duration,
}

impl Spin {
    pub fn since(first_step: usize) -> Self {
        Self {
            first_step,
            polls: 0,
            stride: Duration::from_millis(1),
        }
    }
}
