//! Which strategy makes each run of a random search. No one of them is best for every bug.
//!
//! A token of format 1 may hold a schedule's number in this sequence. So for that format, neither
//! the sequence nor what its strategies do with their rng may change.

use std::collections::VecDeque;
use std::sync::Arc;

use super::sites::Sites;
use super::sweep::Sweep;
use crate::model::{Census, Deviation, Method, Question, RandomMethod, Record, Topic};
use crate::rng::Rng;

/// The most await points that are cancelled in turn, before the random runs begin.
const SWEPT_CANCELS: usize = 256;
/// Of the runs that aim at no gap, the first two move tasks between workers, and then one in this many.
const RUNS_PER_MOVING_RUN: u32 = 4;

pub struct Portfolio {
    seeds: Rng,
    census: Arc<Census>,
    runs_learned: usize,
    random_runs: usize,
    /// The runs that could have had moves.
    movable_runs: u32,
    cancels: VecDeque<Question>,
    sites: Sites,
    sweep: Sweep,
}

impl Portfolio {
    pub fn new(seed: u64) -> Self {
        Self {
            seeds: Rng::seeded(seed),
            census: Arc::default(),
            runs_learned: 0,
            random_runs: 0,
            movable_runs: 0,
            cancels: VecDeque::new(),
            sites: Sites::default(),
            sweep: Sweep::default(),
        }
    }

    /// The next run's method, and its seed for `sim::random`.
    pub fn next(&mut self) -> (Method, u64) {
        // Short, to keep tokens so.
        let random_seed = self.seeds.below(u32::MAX).into();
        match self.sweep.next() {
            Some((method, needed)) => (method, needed.unwrap_or(random_seed)),
            None => {
                let method = self.next_method();
                (self.add_moves(method, random_seed), random_seed)
            }
        }
    }

    /// Moves share a run with other deviations, and so take none from the rest of the search.
    fn add_moves(&mut self, method: Method, seed: u64) -> Method {
        let chances = self.census.questions[Topic::Move as usize];
        if chances == 0 {
            return method;
        }
        self.movable_runs += 1;
        let earlier = match self.movable_runs {
            run @ ..=2 => run - 1,
            run if run.is_multiple_of(RUNS_PER_MOVING_RUN) => 1 + run / RUNS_PER_MOVING_RUN,
            _ => return method,
        };
        // From every chance to about one in the run, as a second move may undo the first.
        let scales = chances.clamp(2, 1 << 24).ilog2() + 1;
        let (base, one_in) = (Box::new(method), 1 << (earlier % scales));
        Method::Moving { base, one_in, seed }
    }

    fn next_method(&mut self) -> Method {
        if self.runs_learned == 0 {
            return Method::Replay(Vec::new());
        }
        if let Some(question) = self.cancels.pop_front() {
            let answer = 1;
            return Method::Replay(vec![Deviation::Answer { question, answer }]);
        }
        let Some(aim) = self.sites.next_aim(&self.seeds) else {
            return self.random_method();
        };
        // Most races need no more than the preemption, and other deviations may hide them.
        let base = Box::new(match self.seeds.below(2) {
            0 => Method::Replay(Vec::new()),
            _ => self.random_method(),
        });
        let seed = self.seeds.bits();
        Method::Preempting { base, aim, seed }
    }

    fn random_method(&mut self) -> Method {
        self.random_runs += 1;
        let method = match self.random_runs % 12 {
            2 | 8 => RandomMethod::Pos,
            4 => RandomMethod::Pct { depth: 2 },
            6 => RandomMethod::Pct { depth: 1 },
            10 => RandomMethod::Pct { depth: 3 },
            0 => RandomMethod::Uniform,
            _ => RandomMethod::Urw,
        };
        Method::Random {
            method,
            seed: self.seeds.bits(),
            census: self.census.clone(),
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
        if let Some(process) = &record.process {
            self.sites.learn(process);
            self.sweep.learn(record, &process.gaps);
        }
        self.runs_learned += 1;
        Arc::make_mut(&mut self.census).count(record);
    }
}
