//! Every schedule once, by rising number of deviations.
//!
//! A schedule is an earlier one up to some choice, another option there, and production's from then
//! on. So each run adds the alternatives to its own later choices, and none is made twice. Wakers
//! hide which tasks share data, so no schedule is pruned as equivalent to another.

use std::collections::VecDeque;

use super::source::Source;
use crate::model::{Branch, Fork, Method, Record};

pub(super) struct Tree {
    /// The schedules that have been given out.
    visited: Vec<Option<Edge>>,
    /// The deviations of the last of those.
    deviations: usize,
    /// Those that have not. Each number of deviations has a queue, and the last is never empty.
    frontier: Vec<VecDeque<Option<Edge>>>,
    /// How many those are.
    waiting: usize,
    random_seed: u64,
    runs_left: usize,
    max_deviations: usize,
    has_left_some_out: bool,
}

/// Where a schedule leaves a visited one.
#[derive(Clone, Copy)]
struct Edge {
    from: usize,
    branch: Branch,
}

impl Tree {
    pub fn new(max_runs: usize, max_deviations: usize, random_seed: u64) -> Self {
        Self {
            visited: Vec::new(),
            deviations: 0,
            frontier: vec![VecDeque::from(vec![None])],
            waiting: 1,
            random_seed,
            runs_left: max_runs,
            max_deviations,
            has_left_some_out: false,
        }
    }

    /// Last first.
    fn latest_path(&self) -> impl Iterator<Item = Branch> {
        let last = self.visited.last().copied().flatten();
        std::iter::successors(last, |edge| self.visited[edge.from]).map(|edge| edge.branch)
    }

    /// Keeps no more schedules than can still be run. False if this one is not kept.
    fn add(&mut self, deviations: usize, edge: Edge) -> bool {
        let is_full = self.waiting >= self.runs_left;
        let costliest = self.frontier.len().saturating_sub(1);
        self.has_left_some_out |= is_full || deviations > self.max_deviations;
        if deviations > self.max_deviations || (is_full && deviations >= costliest) {
            return false;
        }
        if is_full {
            self.frontier[costliest].pop_back();
            self.note_removal();
        }
        while self.frontier.len() <= deviations {
            self.frontier.push(VecDeque::new());
        }
        self.frontier[deviations].push_back(Some(edge));
        self.waiting += 1;
        true
    }

    fn note_removal(&mut self) {
        self.waiting -= 1;
        while self.frontier.pop_if(|queue| queue.is_empty()).is_some() {}
    }
}

impl Source for Tree {
    /// The record must go to `learn` before another is asked for.
    fn next(&mut self) -> Option<(Method, u64)> {
        self.runs_left = self.runs_left.checked_sub(1)?;
        while self.frontier.get(self.deviations)?.is_empty() {
            self.deviations += 1;
        }
        let edge = self.frontier[self.deviations].pop_front()?;
        self.note_removal();
        self.visited.push(edge);
        Some((Method::Path(self.latest_path().collect()), self.random_seed))
    }

    /// Adds the alternatives to each choice that the run made after its last branch.
    fn learn(&mut self, record: &Record) {
        let was_taken = |branch: Branch| {
            let fork = record.forks.get(branch.choice);
            fork.is_some_and(|&fork| branch.option < options(fork))
        };
        // A test that is not repeatable may not have offered what it did last time.
        let was_followed = self.latest_path().all(was_taken);
        self.has_left_some_out |= !was_followed;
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

    fn is_complete(&self) -> bool {
        self.frontier.is_empty() && !self.has_left_some_out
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
