//! Another strategy, with tasks that resume on other workers.
//!
//! No other strategy but a replay is asked about moves. So the base makes the same choices as it
//! would without them, and a run with moves searches as much of everything else.

use crate::model::{AtomicSite, Ending, PollId, Question, Task, TaskIndex, Topic};
use crate::rng::Rng;
use crate::strategy::{Ready, Strategy};

/// A move costs a switch of threads, so a task's moves get rarer with each such number of polls.
const POLLS_AT_FULL_ODDS: u32 = 1024;

pub(super) struct Moving {
    pub base: Box<dyn Strategy>,
    pub one_in: u32,
    pub rng: Rng,
}

impl Strategy for Moving {
    fn admit(&mut self, index: TaskIndex, task: &Task) {
        self.base.admit(index, task);
    }

    fn pick(&mut self, ready: &[Ready]) -> usize {
        self.base.pick(ready)
    }

    fn observe(&mut self, task: TaskIndex, poll: PollId, ending: Ending) {
        self.base.observe(task, poll, ending);
    }

    fn preempts(&mut self, rest: PollId, site: AtomicSite, earlier: u32) -> bool {
        self.base.preempts(rest, site, earlier)
    }

    fn has_answer(&self, question: Question) -> bool {
        question.topic == Topic::Move || self.base.has_answer(question)
    }

    fn answer(&mut self, question: Question, options: u32) -> u32 {
        if question.topic != Topic::Move {
            return self.base.answer(question, options);
        }
        let one_in = self.one_in.max(1 + question.ordinal / POLLS_AT_FULL_ODDS);
        match self.rng.below(one_in) {
            0 => 1 + self.rng.below(options - 1),
            _ => 0,
        }
    }
}
