//! URW: a random walk weighted by the polls that each task has left.
//!
//! For independent tasks, that makes every interleaving equally likely, where an unweighted walk
//! all but always finishes the short tasks first.

use std::sync::Arc;

use super::odds::Odds;
use super::tables::entry;
use crate::model::{Census, Ending, PollId, Question, Task, TaskIndex};
use crate::strategy::{Ready, Strategy};

/// Keeps the sum over a full window within a `u32`.
const MAX_WEIGHT: u32 = 1 << 24;

pub(super) struct Urw {
    odds: Odds,
    census: Arc<Census>,
    /// A task's own polls, and those of descendants that it has yet to spawn.
    left: Vec<u32>,
}

impl Urw {
    pub fn new(odds: Odds, census: Arc<Census>) -> Self {
        let left = Vec::new();
        Self { odds, census, left }
    }

    fn spend(&mut self, task: TaskIndex, polls: u32) {
        let left = entry(&mut self.left, task);
        *left = left.saturating_sub(polls);
    }
}

impl Strategy for Urw {
    fn admit(&mut self, index: TaskIndex, task: &Task) {
        let expected = self.census.polls.get(&task.id).copied().unwrap_or(1);
        *entry(&mut self.left, index) = expected;
        self.spend(task.parent, expected);
    }

    fn pick(&mut self, ready: &[Ready]) -> usize {
        let weight = |ready: &Ready| self.left[ready.task].clamp(1, MAX_WEIGHT);
        let mut ticket = self.odds.rng.below(ready.iter().map(weight).sum());
        let wins = |ready: &Ready| match ticket.checked_sub(weight(ready)) {
            Some(rest) => {
                ticket = rest;
                false
            }
            None => true,
        };
        ready.iter().position(wins).unwrap_or(0)
    }

    fn observe(&mut self, task: TaskIndex, _: PollId, _: Ending) {
        self.spend(task, 1);
    }

    fn answer(&mut self, question: Question, options: u32) -> u32 {
        self.odds.answer(question, options)
    }
}
