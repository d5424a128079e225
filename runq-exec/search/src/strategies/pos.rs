//! POS: each poll has a fresh random priority, and the highest runs.
//!
//! A poll that draws a low one waits through many others, so long holds are common.

use super::odds::Odds;
use super::tables::{entry, highest};
use crate::model::{Ending, PollId, Question, Task, TaskIndex};
use crate::strategy::{Ready, Strategy};

pub(super) struct Pos {
    odds: Odds,
    priorities: Vec<u32>,
}

impl Pos {
    pub fn new(odds: Odds) -> Self {
        let priorities = Vec::new();
        Self { odds, priorities }
    }

    fn redraw(&mut self, task: TaskIndex) {
        *entry(&mut self.priorities, task) = self.odds.rng.below(u32::MAX);
    }
}

impl Strategy for Pos {
    fn admit(&mut self, index: TaskIndex, _: &Task) {
        self.redraw(index);
    }

    fn pick(&mut self, ready: &[Ready]) -> usize {
        highest(ready, |task| self.priorities[task].into())
    }

    fn observe(&mut self, task: TaskIndex, _: PollId, _: Ending) {
        self.redraw(task);
    }

    fn answer(&mut self, question: Question, options: u32) -> u32 {
        self.odds.answer(question, options)
    }
}
