//! How the random strategies answer questions.

use crate::model::{Census, PerTopic, Question, Topic};
use crate::rng::Rng;

/// No job outlasts a deadline in this many runs. That choice rests on real time, and without it a
/// short search always repeats from its seed.
const RUNS_WITHOUT_SLOW_JOBS: u32 = 12;

/// Each run has its own odds for each kind of fault, from every second chance to about one in the
/// whole run, or none. A bug that needs one fault and no other is then as likely to show as one
/// that needs many.
pub(super) struct Odds {
    pub rng: Rng,
    earlier_runs: u32,
    asked_before: PerTopic,
    /// One in this many; zero for never. Drawn when first needed.
    one_in: [Option<u32>; Topic::ALL.len()],
}

impl Odds {
    pub fn new(seed: u64, census: &Census) -> Self {
        Self {
            rng: Rng::seeded(seed),
            earlier_runs: census.runs,
            asked_before: census.questions,
            one_in: [None; Topic::ALL.len()],
        }
    }

    pub fn answer(&mut self, question: Question, options: u32) -> u32 {
        let (rng, topic) = (&self.rng, question.topic as usize);
        if !question.topic.is_fault() {
            return rng.below(options);
        } else if question.topic == Topic::JobLasts && self.earlier_runs < RUNS_WITHOUT_SLOW_JOBS {
            return 0;
        }
        let scales = self.asked_before[topic].clamp(2, 1 << 24).ilog2() + 1;
        let one_in = *self.one_in[topic].get_or_insert_with(|| match rng.below(4) {
            0 => 0,
            _ => 2 << rng.below(scales),
        });
        if one_in > 0 && rng.below(one_in) == 0 {
            1 + rng.below(options - 1)
        } else {
            0
        }
    }
}
