//! What a run asks of its strategy.

use crate::model::{AtomicSite, Ending, PollId, Question, Task, TaskIndex};

/// A strip that could run next.
#[derive(Clone, Copy)]
pub struct Ready {
    /// What the run knows it by.
    pub key: u32,
    pub task: TaskIndex,
    pub poll: PollId,
    /// Whether this poll has been overtaken already, so that doing so again is no new deviation.
    pub was_held: bool,
}

pub trait Strategy {
    /// False if `pick` would give 0 whatever it was offered.
    fn reorders(&self) -> bool {
        true
    }

    /// Meets a task, before it is first offered.
    fn admit(&mut self, _index: TaskIndex, _task: &Task) {}

    /// Picks one of two or more strips. Production picks the first.
    fn pick(&mut self, ready: &[Ready]) -> usize;

    /// Sees each step, picked or not.
    fn observe(&mut self, _task: TaskIndex, _poll: PollId, _ending: Ending) {}

    /// Whether to stop the running strip before an atomic operation, which `earlier` ones at its
    /// site precede. If so, `rest` waits for another strip.
    fn preempts(&mut self, _rest: PollId, _site: AtomicSite, _earlier: u32) -> bool {
        false
    }

    /// Whether it was told beforehand what to answer.
    fn has_answer(&self, _question: Question) -> bool {
        false
    }

    /// Picks a number below `options`. Production picks 0.
    fn answer(&mut self, question: Question, options: u32) -> u32;
}
