//! The runs that a search of format 1 made, in order.

use std::collections::VecDeque;
use std::sync::Arc;

use super::strategy::{Kind, Run, Sizes};
use crate::model::{Fork, Method, Record, Topic};
use crate::rng::Rng;

/// The record of the run with this number in the search from `seed`, or of an earlier one that fails.
/// `make` makes a run, given its seed for `sim::random`.
pub(crate) fn rerun_search(
    is_exhaustive: bool,
    seed: u64,
    number: usize,
    make: &mut dyn FnMut(Method, u64) -> Record,
) -> Record {
    let mut make = |run: Run, seed| make(Method::FormatOne(Arc::new(run)), seed);
    match is_exhaustive {
        true => exhaustive(number, &mut |run| make(run, seed)),
        false => random(number, Rng::seeded(seed), &mut make),
    }
}

/// Production's order comes first, then a cancel at each of its first 256 points, then random runs.
fn random(runs: usize, seeds: Rng, make: &mut dyn FnMut(Run, u64) -> Record) -> Record {
    let mut record = make(Run::of(Kind::Cancel(None)), seeds.below(u32::MAX).into());
    let cancels = record.questions(Topic::Cancel, 256);
    let mut sizes = Sizes::default();
    for index in 0..runs - 1 {
        if record.cause.is_some() {
            break;
        }
        sizes.learn(&record);
        let random_seed = seeds.below(u32::MAX).into();
        let run = match cancels.get(index) {
            Some(&question) => Run::of(Kind::Cancel(Some(question))),
            None => Run {
                kind: match (index + 1 - cancels.len()) % 12 {
                    2 | 8 => Kind::Pos,
                    4 => Kind::Pct { depth: 2 },
                    6 => Kind::Pct { depth: 1 },
                    10 => Kind::Pct { depth: 3 },
                    0 => Kind::Uniform,
                    _ => Kind::Urw,
                },
                seed: seeds.bits(),
                sizes: sizes.clone(),
            },
        };
        record = make(run, random_seed);
    }
    record
}

/// Paths are run by rising number of deviations, and then in the order in which they were found.
fn exhaustive(mut runs_left: usize, make: &mut dyn FnMut(Run) -> Record) -> Record {
    let mut waiting = VecDeque::new();
    let (mut deviations, mut path) = (0, Vec::new());
    loop {
        let record = make(Run::of(Kind::Path(path.clone())));
        runs_left -= 1;
        let first = path.last().map_or(0, |&(choice, _)| choice + 1);
        for choice in first..record.forks.len() {
            let fork = record.forks[choice];
            let (Fork::Pick { ready: options, .. } | Fork::Answer { options }) = fork;
            for option in 1..options {
                let cost = deviations
                    + match fork {
                        Fork::Pick { held, .. } => (!held & ((1 << option) - 1)).count_ones(),
                        Fork::Answer { .. } => 1,
                    };
                let place = waiting.partition_point(|(other, _)| *other <= cost);
                if place >= runs_left {
                    break;
                }
                waiting.insert(place, (cost, [&path[..], &[(choice, option)]].concat()));
            }
        }
        waiting.truncate(runs_left);
        match waiting.pop_front() {
            Some(next) if record.cause.is_none() => (deviations, path) = next,
            _ => return record,
        }
    }
}
