//! PCT: each task keeps a random priority, and the highest runs. At depth `d`, the running task
//! falls below all the others at `d - 1` random steps.

use super::odds::Odds;
use super::tables::{entry, highest};
use crate::model::{Ending, PollId, Question, Task, TaskIndex};
use crate::strategy::{Ready, Strategy};

pub(super) struct Pct {
    odds: Odds,
    tasks: Vec<Standing>,
    lowest: i64,
    steps: u32,
    demotion_steps: Vec<u32>,
    /// A task that yields this often in a row may be spinning on another, and is demoted.
    yield_limit: u32,
    /// A run that has outlasted the earlier ones is starving a task, and demotes at every step.
    starving_after: u32,
}

#[derive(Clone, Copy, Default)]
struct Standing {
    priority: i64,
    yields_in_a_row: u32,
}

impl Pct {
    pub fn new(odds: Odds, depth: u32, expected_steps: u32) -> Self {
        let (rng, expected_steps) = (&odds.rng, expected_steps.clamp(1, 1 << 30));
        Self {
            tasks: Vec::new(),
            lowest: 0,
            steps: 0,
            demotion_steps: (1..depth).map(|_| 1 + rng.below(expected_steps)).collect(),
            yield_limit: 4 + rng.below(2 * expected_steps),
            starving_after: 2 * expected_steps + 64,
            odds,
        }
    }
}

impl Strategy for Pct {
    fn admit(&mut self, index: TaskIndex, _: &Task) {
        entry(&mut self.tasks, index).priority = self.odds.rng.below(u32::MAX).into();
    }

    fn pick(&mut self, ready: &[Ready]) -> usize {
        highest(ready, |task| self.tasks[task].priority)
    }

    fn observe(&mut self, task: TaskIndex, _: PollId, ending: Ending) {
        self.steps += 1;
        let standing = entry(&mut self.tasks, task);
        standing.yields_in_a_row = match ending {
            Ending::Yielded | Ending::Spun => standing.yields_in_a_row + 1,
            _ => 0,
        };
        if standing.yields_in_a_row >= self.yield_limit
            || self.steps > self.starving_after
            || self.demotion_steps.contains(&self.steps)
        {
            self.lowest -= 1;
            (standing.priority, standing.yields_in_a_row) = (self.lowest, 0);
        }
    }

    fn answer(&mut self, question: Question, options: u32) -> u32 {
        self.odds.answer(question, options)
    }
}
