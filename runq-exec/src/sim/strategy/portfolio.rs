//! Which strategy makes each run of a random search. No one of them is best for every bug.
//!
//! A token for a schedule with very many deviations holds its number in this sequence, so changing
//! the sequence, or what a strategy does with its dice, needs a new token format.

use std::collections::VecDeque;
use std::rc::Rc;

use super::census::Census;
use super::odds::Odds;
use super::pct::Pct;
use super::pos::Pos;
use super::uniform::Uniform;
use super::urw::Urw;
use super::{Replay, Strategy};
use crate::dice::Dice;
use crate::sim::record::Record;
use crate::sim::schedule::{Deviation, Question, Topic};

/// The most await points that are cancelled in turn, before the random runs begin.
const SWEPT_CANCELS: usize = 256;

pub(in crate::sim) struct Portfolio {
    seeds: Dice,
    census: Rc<Census>,
    runs_learned: usize,
    random_runs: usize,
    cancels: VecDeque<Question>,
}

impl Portfolio {
    pub fn new(seed: u64) -> Self {
        Self {
            seeds: Dice::seeded(seed),
            census: Rc::default(),
            runs_learned: 0,
            random_runs: 0,
            cancels: VecDeque::new(),
        }
    }

    /// The next run's strategy, and its seed for `sim::random`.
    pub fn next(&mut self) -> (Box<dyn Strategy>, u64) {
        // Short, to keep tokens so.
        let random_seed = self.seeds.roll(u32::MAX).into();
        (self.next_strategy(), random_seed)
    }

    fn next_strategy(&mut self) -> Box<dyn Strategy> {
        if self.runs_learned == 0 {
            return Box::new(Replay::default());
        }
        if let Some(question) = self.cancels.pop_front() {
            let answer = 1;
            return Box::new(Replay::new(&[Deviation::Answer { question, answer }]));
        }
        let odds = Odds::new(self.seeds.bits(), &self.census);
        let pct = |odds, depth| Box::new(Pct::new(odds, depth, self.census.steps));
        self.random_runs += 1;
        match self.random_runs % 12 {
            2 | 8 => Box::new(Pos::new(odds)),
            4 => pct(odds, 2),
            6 => pct(odds, 1),
            10 => pct(odds, 3),
            0 => Box::new(Uniform(odds)),
            _ => Box::new(Urw::new(odds, self.census.clone())),
        }
    }

    pub fn learn(&mut self, record: &Record) {
        if self.runs_learned == 0 {
            let points = record.tasks.iter().flat_map(|task| {
                (0..task.questions[Topic::Cancel as usize]).map(|ordinal| Question {
                    task: task.id,
                    topic: Topic::Cancel,
                    ordinal,
                })
            });
            self.cancels.extend(points.take(SWEPT_CANCELS));
        }
        self.runs_learned += 1;
        Rc::make_mut(&mut self.census).count(record);
    }
}
