//! The options of a search.

use std::time::Duration;

use crate::sim::model::Rules;

#[derive(Clone, Debug)]
pub(crate) struct Options {
    pub seed: u64,
    pub schedules: Option<usize>,
    pub exhaustive: bool,
    pub token: Option<String>,
    pub max_time: Option<Duration>,
    pub shrink_time: Duration,
    pub rules: Rules,
    pub identity: Option<Identity>,
}

/// Which test this is, where the test attribute has said.
#[derive(Clone, Debug)]
pub(crate) struct Identity {
    /// Goes into tokens, so that one applies to its own test only. Never zero.
    pub hash: u32,
    /// The command that runs this test alone.
    pub command: String,
}
