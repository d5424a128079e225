//! What a token says.

use std::time::Duration;

use crate::model::process::ProcessRules;
use crate::model::schedule::{Deviation, Format};

#[derive(Clone, Debug)]
pub struct Contents {
    pub format: Format,
    /// The hash of the test's name, or zero outside the test attribute.
    pub test: u32,
    /// The seed of `sim::random`, or of a numbered schedule's search.
    pub seed: u64,
    pub jitter: Duration,
    pub spin_patience: Option<u32>,
    pub process: Option<ProcessRules>,
    pub schedule: Schedule,
}

#[derive(Clone, Debug)]
pub enum Schedule {
    Deviations(Vec<Deviation>),
    /// Format 1, for a long one: its number in the search from the seed.
    Numbered(usize),
    /// Format 2, for a long one: the hash of the whole token, which names the file that has it.
    Stored(u64),
}

impl Contents {
    pub fn new(format: Format, test: u32, schedule: Schedule) -> Self {
        Self {
            format,
            test,
            seed: 0,
            jitter: Duration::ZERO,
            spin_patience: None,
            process: None,
            schedule,
        }
    }
}
