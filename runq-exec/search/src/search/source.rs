//! Where a search gets its next schedule.

use super::portfolio::Portfolio;
use super::tree::Tree;
use crate::model::{Method, Record};

pub(super) enum Source {
    Random(Portfolio),
    Exhaustive { tree: Tree, random_seed: u64 },
}

impl Source {
    pub fn new(exhaustive: bool, seed: u64, max_runs: usize) -> Self {
        match exhaustive {
            true => Self::Exhaustive {
                tree: Tree::new(max_runs, usize::MAX),
                random_seed: seed,
            },
            false => Self::Random(Portfolio::new(seed)),
        }
    }

    /// The next run's method, and its seed for `sim::random`.
    pub fn next(&mut self) -> Option<(Method, u64)> {
        match self {
            Self::Random(portfolio) => Some(portfolio.next()),
            Self::Exhaustive { tree, random_seed } => Some((tree.next()?, *random_seed)),
        }
    }

    pub fn learn(&mut self, record: &Record) {
        match self {
            Self::Random(portfolio) => portfolio.learn(record),
            Self::Exhaustive { tree, .. } => tree.learn(record),
        }
    }

    pub fn is_complete(&self) -> bool {
        matches!(self, Self::Exhaustive { tree, .. } if tree.is_complete())
    }
}
