//! The options of a search.

use std::time::Duration;

use crate::sim::model::{Identity, Rules};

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
