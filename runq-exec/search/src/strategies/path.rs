//! One path through the tree of all schedules.

use crate::model::{Branch, Question};
use crate::strategy::{Ready, Strategy};

pub(super) struct Path {
    /// Those still to be taken, last first.
    branches: Vec<Branch>,
    choices: usize,
}

impl Path {
    pub fn new(branches: Vec<Branch>) -> Self {
        let choices = 0;
        Self { branches, choices }
    }

    fn choose(&mut self, options: u32) -> u32 {
        let branch = self.branches.pop_if(|it| it.choice == self.choices);
        self.choices += 1;
        branch.map_or(0, |branch| branch.option.min(options - 1))
    }
}

impl Strategy for Path {
    fn pick(&mut self, ready: &[Ready]) -> usize {
        self.choose(ready.len() as u32) as usize
    }

    fn answer(&mut self, _: Question, options: u32) -> u32 {
        self.choose(options)
    }
}
