//! What a search has tried so far, and how much is left.

use std::hash::{Hash, Hasher};

use runq_exec_search::model::{Deviation, Distance, Loss, Method, Record, SeedUse, Stop, StopAt};
use rustc_hash::{FxHashSet, FxHasher};

use super::portfolio::{Gaps, first_losses};
use crate::settings::DEFAULT_SCHEDULES;
use crate::test::outcome::Coverage;

/// The schedules of a test in which only the order of a hash map can vary.
const HASH_ORDERS: usize = 5;
/// A search has run dry once this many schedules, and so many times those before them, have all
/// repeated earlier ones.
const DRY_SCHEDULES: usize = 100;
const DRY_FACTOR: usize = 3;
/// With fewer schedules than this, each strategy has not had a turn.
const FEW_SCHEDULES: usize = 12;
/// No more schedules than this are told apart.
const MOST_KNOWN: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Tried {
    runs: usize,
    /// Of those, the ones that aimed at a gap. Another shard may run a gap that this one has planned.
    runs_at_gaps: usize,
    /// A hash of the steps of each run, and one of its steps and answers.
    orders: FxHashSet<u64>,
    variants: FxHashSet<u64>,
    /// The number of the last run that was unlike all before it.
    last_new: usize,
    pub faults: usize,
    pub spared_faults: u64,
    stale_reads: usize,
    tasks: usize,
    threads: usize,
    has_choices: bool,
    seed_use: SeedUse,
    /// For each point of the first schedule at which the power could be cut, the losses that it still needs.
    cut_points: Vec<Vec<Loss>>,
    untried_cut_points: usize,
    first_seed: Option<u64>,
}

/// What a run was planned to try.
#[derive(Clone, Copy)]
pub(super) enum Aim {
    Gap,
    /// A cut point of the first schedule, with nothing else before it.
    Cut(u32, Loss),
    Other,
}

impl Aim {
    pub fn of(method: &Method) -> Self {
        match method {
            Method::AtGap { .. } => Self::Gap,
            Method::Stopping { base, stops, .. } => match (&**base, stops[0]) {
                // A gap is tried again with other stops.
                (
                    Method::AtGap { .. },
                    Stop {
                        at: StopAt::End, ..
                    },
                ) => Self::Gap,
                (
                    Method::Replay(others),
                    Stop {
                        at: StopAt::Point(point),
                        loss,
                    },
                ) if others.is_empty() => Self::Cut(point, loss),
                _ => Self::Other,
            },
            _ => Self::Other,
        }
    }
}

impl Tried {
    pub fn note(&mut self, record: &Record, aim: Aim) {
        let Some(process) = record.process.as_deref() else {
            return;
        };
        if self.runs == 0 {
            let points = process.boots.first().map_or(&[][..], |it| &it.stop_points);
            self.cut_points = points.iter().map(|it| first_losses(*it).into()).collect();
            (self.untried_cut_points, self.first_seed) = (points.len(), record.random_seed);
        } else if let Aim::Cut(point, loss) = aim
            && record.random_seed == self.first_seed
            && let Some(needed) = self
                .cut_points
                .get_mut(point as usize)
                .filter(|it| it.contains(&loss))
        {
            needed.retain(|it| *it != loss);
            self.untried_cut_points -= usize::from(needed.is_empty());
        }
        self.runs += 1;
        self.stale_reads += process.reorderings.len();
        self.faults += process.faults.len();
        self.runs_at_gaps += usize::from(matches!(aim, Aim::Gap));
        let mut hasher = FxHasher::default();
        for step in &record.steps {
            (record.tasks[step.task as usize].id, step.rest, step.ending).hash(&mut hasher);
        }
        let order = hasher.finish();
        for deviation in &record.deviations {
            if let Deviation::Answer { question, answer } = deviation {
                (question, answer).hash(&mut hasher);
            }
        }
        if self.variants.len() == MOST_KNOWN || self.variants.insert(hasher.finish()) {
            self.last_new = self.runs;
            self.orders
                .extend((self.orders.len() < MOST_KNOWN).then_some(order));
        }
        let tasks = record.tasks.iter().skip(1).filter(|it| !it.label.is_thread);
        self.tasks = self.tasks.max(tasks.count());
        self.threads = self.threads.max(process.threads);
        self.has_choices |= record.choice_points > 0
            || !process.contested.is_empty()
            || process.threads > 1
            || process.has_disk
            || !process.fault_points.is_empty();
        self.seed_use = self.seed_use.max(process.seed_use);
    }

    /// How many schedules can differ in a way that matters.
    pub fn worth_running(&self) -> usize {
        match self.seed_use {
            SeedUse::None if !self.has_choices => 1,
            SeedUse::HashOrder if !self.has_choices => HASH_ORDERS,
            _ => usize::MAX,
        }
    }

    /// Whether nothing is left to try. What a seed changes cannot be seen, so a test that uses one
    /// never runs dry. Under a budget, it gets no more than it would without one.
    pub fn is_exhausted(&self, gaps: Gaps, has_budget: bool) -> bool {
        let is_dry = self.runs >= self.last_new * (1 + DRY_FACTOR) + DRY_SCHEDULES;
        let is_seed_spent =
            self.seed_use < SeedUse::Any || has_budget && self.runs >= DEFAULT_SCHEDULES;
        self.runs >= self.worth_running() || gaps.untried == 0 && is_dry && is_seed_spent
    }

    /// Its weight in a budget. Untried gaps, cut points and faults count most, and then how often a
    /// schedule is new.
    pub fn promise(&self, gaps: Gaps, untried_faults: usize) -> f64 {
        let novelty = self.variants.len() as f64 / self.runs.max(1) as f64;
        match gaps.nearest_untried {
            _ if self.untried_cut_points > 0 => 16.0,
            Some(Distance::InWorkspace) => 16.0,
            _ if untried_faults > 0 => 8.0,
            Some(Distance::BelowWorkspace) => 8.0,
            Some(Distance::Elsewhere) => 2.0,
            None if self.has_choices => 0.25 + novelty,
            None => 0.25,
        }
    }

    /// Whether the test allows power cuts, and its only cut point is its end.
    pub fn has_nothing_to_cut(&self) -> bool {
        self.cut_points.len() == 1
    }

    pub fn coverage(&self, gaps: Gaps, tests: usize) -> Coverage {
        let has_near_gaps = gaps.nearest_untried == Some(Distance::InWorkspace);
        Coverage {
            tests: tests as u64,
            tasks: self.tasks as u64,
            threads: self.threads as u64,
            orders: self.orders.len() as u64,
            gaps_tried: self.runs_at_gaps as u64,
            gaps_seen: gaps.seen as u64,
            cut_points_tried: (self.cut_points.len() - self.untried_cut_points) as u64,
            cut_points_seen: self.cut_points.len() as u64,
            stale_reads: self.stale_reads as u64,
            varies: self.worth_running() > 1,
            too_few: has_near_gaps
                || self.untried_cut_points > 0
                || self.has_choices && self.runs < FEW_SCHEDULES,
        }
    }
}
