//! What earlier runs have shown of a test's size.

use std::collections::BTreeMap;

use super::schedule::StableId;
use super::task::Task;
use super::topic::PerTopic;

#[derive(Clone, Debug, Default)]
pub struct Census {
    /// The polls of each task and all its descendants.
    pub(crate) polls: BTreeMap<StableId, u32>,
    pub(crate) runs: u32,
    pub(crate) steps: u32,
    pub(crate) questions: PerTopic,
}

impl Census {
    pub(crate) fn count(&mut self, tasks: &[Task], steps: usize) {
        let mut polls: Vec<u32> = tasks.iter().map(|task| task.polls).collect();
        let mut questions = PerTopic::default();
        for (index, task) in tasks.iter().enumerate().rev() {
            if task.parent != index {
                polls[task.parent] += polls[index];
            }
            blend(self.polls.entry(task.id).or_default(), polls[index]);
            // Most tasks are asked nothing, and this is the quickest way to see that.
            if task.questions.iter().fold(0, |any, asked| any | asked) != 0 {
                for (sum, asked) in questions.iter_mut().zip(&*task.questions) {
                    *sum = sum.saturating_add(*asked);
                }
            }
        }
        self.runs = self.runs.saturating_add(1);
        blend(&mut self.steps, steps as u32);
        for (estimate, asked) in self.questions.iter_mut().zip(&*questions) {
            blend(estimate, *asked);
        }
    }
}

/// A running mean that rounds up, so that one short run does not make a task look trivial.
fn blend(estimate: &mut u32, seen: u32) {
    *estimate = match *estimate {
        0 => seen,
        earlier => (u64::from(earlier) + u64::from(seen)).div_ceil(2) as u32,
    };
}
