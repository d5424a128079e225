//! Every schedule once, by rising number of deviations.
//!
//! A schedule is an earlier one up to some choice, another option there, and production's from then
//! on. So each run adds the alternatives to its own later choices, and none is made twice. Wakers
//! hide which tasks share data, so no schedule is pruned as equivalent to another.

use std::collections::BTreeMap;

use crate::model::{Branch, Fork, Method, Record};

pub(super) struct Tree {
    /// The schedules that have been given out.
    visited: Vec<Option<Edge>>,
    /// The deviations of the last of those.
    deviations: usize,
    /// Those that have not, by their deviations and then in the order they were found.
    frontier: BTreeMap<(usize, u64), Option<Edge>>,
    found: u64,
    runs_left: usize,
    max_deviations: usize,
    has_gaps: bool,
}

/// Where a schedule leaves a visited one.
#[derive(Clone, Copy)]
struct Edge {
    from: usize,
    branch: Branch,
}

impl Tree {
    pub fn new(max_runs: usize, max_deviations: usize) -> Self {
        Self {
            visited: Vec::new(),
            deviations: 0,
            frontier: BTreeMap::from([((0, 0), None)]),
            found: 0,
            runs_left: max_runs,
            max_deviations,
            has_gaps: false,
        }
    }

    /// The next schedule. Its record must go to `learn` before another is asked for.
    pub fn next(&mut self) -> Option<Method> {
        self.runs_left = self.runs_left.checked_sub(1)?;
        let ((deviations, _), edge) = self.frontier.pop_first()?;
        self.deviations = deviations;
        self.visited.push(edge);
        Some(Method::Path(self.latest_path().collect()))
    }

    /// Adds the alternatives to each choice that the run made after its last branch.
    pub fn learn(&mut self, record: &Record) {
        let was_taken = |branch: Branch| {
            let fork = record.forks.get(branch.choice);
            fork.is_some_and(|&fork| branch.option < options(fork))
        };
        // A test that is not repeatable may not have offered what it did last time.
        let was_followed = self.latest_path().all(was_taken);
        self.has_gaps |= !was_followed;
        let first = self.latest_path().next().map_or(0, |it| it.choice + 1);
        let from = self.visited.len() - 1;
        for (choice, &fork) in record.forks.iter().enumerate().skip(first) {
            for option in 1..options(fork) {
                let branch = Branch { choice, option };
                if !self.add(self.deviations + cost(fork, option), Edge { from, branch }) {
                    break;
                }
            }
        }
    }

    pub fn is_complete(&self) -> bool {
        self.frontier.is_empty() && !self.has_gaps
    }

    /// Last first.
    fn latest_path(&self) -> impl Iterator<Item = Branch> {
        let last = self.visited.last().copied().flatten();
        std::iter::successors(last, |edge| self.visited[edge.from]).map(|edge| edge.branch)
    }

    /// Keeps no more schedules than can still be run. False if this one is not kept.
    fn add(&mut self, deviations: usize, edge: Edge) -> bool {
        let is_full = self.frontier.len() >= self.runs_left;
        let costliest = self.frontier.last_key_value().map_or(0, |(key, _)| key.0);
        self.has_gaps |= is_full || deviations > self.max_deviations;
        if deviations > self.max_deviations || (is_full && deviations >= costliest) {
            return false;
        }
        if is_full {
            self.frontier.pop_last();
        }
        self.found += 1;
        self.frontier.insert((deviations, self.found), Some(edge));
        true
    }
}

fn options(fork: Fork) -> u32 {
    match fork {
        Fork::Pick { ready: options, .. } | Fork::Answer { options } => options,
    }
}

/// The deviations that `option` adds. It never falls as `option` rises.
fn cost(fork: Fork, option: u32) -> usize {
    match fork {
        Fork::Pick { held, .. } => (!held & ((1 << option) - 1)).count_ones() as usize,
        Fork::Answer { .. } => 1,
    }
}
