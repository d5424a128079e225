//! Production's order, but for a list of deviations.

use std::collections::{HashMap, HashSet};

use crate::model::{AtomicSite, Deviation, Ending, PollId, Question, TaskIndex};
use crate::strategy::{Ready, Strategy};

#[derive(Default)]
pub(super) struct Replay {
    /// The polls that are held, or will be when they are ready.
    holds: HashSet<PollId>,
    /// The holds that each poll ends.
    releases: HashMap<PollId, Vec<PollId>>,
    answers: HashMap<Question, u32>,
}

impl Replay {
    pub fn new(deviations: &[Deviation]) -> Self {
        let mut replay = Self::default();
        for &deviation in deviations {
            match deviation {
                Deviation::Hold { poll, until } => {
                    replay.holds.insert(poll);
                    if let Some(until) = until {
                        replay.releases.entry(until).or_default().push(poll);
                    }
                }
                Deviation::Answer { question, answer } => {
                    replay.answers.insert(question, answer);
                }
            }
        }
        replay
    }
}

impl Strategy for Replay {
    fn reorders(&self) -> bool {
        !self.holds.is_empty()
    }

    fn pick(&mut self, ready: &[Ready]) -> usize {
        let is_free = |ready: &Ready| !self.holds.contains(&ready.poll);
        ready.iter().position(is_free).unwrap_or(0)
    }

    fn observe(&mut self, _: TaskIndex, poll: PollId, _: Ending) {
        if !self.holds.is_empty() {
            self.holds.remove(&poll);
            for held in self.releases.remove(&poll).unwrap_or_default() {
                self.holds.remove(&held);
            }
        }
    }

    fn preempts(&mut self, rest: PollId, _: AtomicSite, _: u32) -> bool {
        self.holds.contains(&rest)
    }

    fn has_answer(&self, question: Question) -> bool {
        self.answers.contains_key(&question)
    }

    fn answer(&mut self, question: Question, options: u32) -> u32 {
        let answer = self.answers.get(&question);
        answer.map_or(0, |&answer| answer.min(options - 1))
    }
}
