//! The options of a search.

use std::time::Duration;

use crate::model::{Identity, Rules};

#[derive(Clone, Debug)]
pub struct Options {
    pub seed: u64,
    pub schedules: Option<usize>,
    pub exhaustive: bool,
    pub token: Option<String>,
    pub max_time: Option<Duration>,
    pub shrink_time: Duration,
    pub rules: Rules,
    /// Which part of the search to run, from 0, and how many there are.
    pub shard: (usize, usize),
    pub identity: Option<Identity>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            seed: 0,
            schedules: None,
            exhaustive: false,
            token: None,
            max_time: None,
            shrink_time: Duration::from_secs(10),
            rules: Rules::default(),
            shard: (0, 1),
            identity: None,
        }
    }
}
