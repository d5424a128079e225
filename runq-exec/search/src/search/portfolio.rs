//! Which strategy makes each run of a random search. No one of them is best for every bug.

use std::collections::VecDeque;
use std::sync::Arc;

use super::source::Source;
use crate::model::{Census, Deviation, Method, Question, RandomMethod, Record, Topic};
use crate::rng::Rng;

/// The most await points that are cancelled in turn, before the random runs begin.
const SWEPT_CANCELS: usize = 256;

pub struct Portfolio {
    pub rng: Rng,
    census: Arc<Census>,
    random_runs: usize,
    cancels: VecDeque<Question>,
}

impl Portfolio {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: Rng::seeded(seed),
            census: Arc::default(),
            random_runs: 0,
            cancels: VecDeque::new(),
        }
    }

    /// About how many questions on `topic` a run meets.
    pub fn questions(&self, topic: Topic) -> u32 {
        self.census.questions[topic as usize]
    }

    /// About how many chances of a fault of `--faults` a run has.
    pub fn chances_of_faults(&self) -> u32 {
        let topics = Topic::ALL.iter().filter(|it| it.class().is_some());
        topics.fold(0, |sum, it| self.questions(*it).saturating_add(sum))
    }

    /// A seed for `sim::random`. It is short, to keep tokens so.
    pub fn random_seed(&self) -> u64 {
        self.rng.below(u32::MAX).into()
    }

    /// The next of the runs that come before the random ones: production's order, then the cancels.
    pub fn opening_method(&mut self) -> Option<Method> {
        if self.census.runs == 0 {
            return Some(Method::Replay(Vec::new()));
        }
        let (question, answer) = (self.cancels.pop_front()?, 1);
        Some(Method::Replay(vec![Deviation::Answer { question, answer }]))
    }

    /// Of 12 runs, six are a weighted random walk (URW), three have random priorities (PCT), two
    /// draw those again at each poll (POS), and one is uniform.
    pub fn random_method(&mut self) -> Method {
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
            seed: self.rng.bits(),
            census: self.census.clone(),
        }
    }
}

impl Source for Portfolio {
    fn next(&mut self) -> Option<(Method, u64)> {
        let random_seed = self.random_seed();
        let method = (self.opening_method()).unwrap_or_else(|| self.random_method());
        Some((method, random_seed))
    }

    fn learn(&mut self, record: &Record) {
        if self.census.runs == 0 {
            self.cancels = record.questions(Topic::Cancel, SWEPT_CANCELS).into();
        }
        Arc::make_mut(&mut self.census).count(&record.tasks, record.steps.len());
    }
}
