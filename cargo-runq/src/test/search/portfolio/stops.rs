//! Where the runs of a test with a disk are stopped, and what each power cut loses.
//!
//! The first schedule shows the *cut points*. Each is first tried with all its data lost, and with its
//! names lost too. Then it gets the other losses in turn, and so does each point of a second boot. Every
//! run of the rest of the search gets a stop too.

use std::collections::VecDeque;

use runq_exec_search::model::{Deviation, Loss, Method, Record, Stop, StopAt, Topic, Unsynced};
use runq_exec_search::rng::Rng;

/// A test with no more points than this has them all tried before anything else is.
const FEW_POINTS: usize = 100;
/// A hole in a record fools a recovery that checks only its ends. Where the point is known, the
/// hole moves to the last block but one, which is inside the newest write if that is long.
const HOLE: Loss = Loss::OneBlock(1);
/// The likeliest to show a bug come first.
const OTHER_LOSSES: [Loss; 9] = [
    Loss::OneBlock(0),
    Loss::FirstName,
    Loss::LaterBlocks,
    HOLE,
    Loss::ByChance(2),
    Loss::Nothing,
    Loss::ByChance(8),
    Loss::AllData,
    Loss::Everything,
];
/// The most runs at gaps that are kept, to be made again with other stops.
const KEPT_GAPS: usize = 256;

/// The losses after which a point counts as tried. A name that is lost hides the data under it.
pub fn first_losses(at: Unsynced) -> &'static [Loss] {
    match (at.data, at.names) {
        (true, true) => &[Loss::Everything, Loss::AllData],
        (true, false) => &[Loss::AllData],
        (false, _) => &[Loss::Everything],
    }
}

/// Whether it may leave another state than those do.
fn is_worth_trying(loss: Loss, at: Unsynced) -> bool {
    match loss {
        HOLE => at.blocks > 2,
        Loss::OneBlock(_) | Loss::LaterBlocks | Loss::AllData => at.data,
        Loss::FirstName => at.names,
        Loss::ByChance(_) | Loss::Nothing => at.data || at.names,
        Loss::Everything => true,
    }
}

pub(super) struct Stops {
    rng: Rng,
    /// Those of the first schedule, in the order to try them. Empty if only hosts have disks.
    points: Vec<(u32, Unsynced)>,
    /// The first schedule's seed, with which a run meets those very points.
    seed: Option<u64>,
    /// The first losses of those that are still to be tried.
    untried: VecDeque<Stop>,
    /// The same for a boot that follows a cut at the test's end, once one has been seen whole.
    untried_later: Option<VecDeque<Stop>>,
    /// The most points that a second boot has had.
    later_points: u32,
    /// The runs so far, those of them that were its own, and the pairs of a point and another loss.
    runs: usize,
    own_runs: usize,
    pairs: usize,
    /// Whether a run has had another choice than where to stop.
    has_other_choices: bool,
    gaps: Vec<(Method, u64)>,
    /// The first of `gaps` that has had only its stop at the end.
    next_gap: usize,
}

const AT_END: Stop = Stop {
    at: StopAt::End,
    loss: Loss::Everything,
};

/// Each point with its first loss, and then those that have a second with that.
fn first_stops(points: &[(u32, Unsynced)]) -> VecDeque<Stop> {
    let stop = |round, &(point, unsynced): &(u32, Unsynced)| {
        let (at, loss) = (StopAt::Point(point), *first_losses(unsynced).get(round)?);
        Some(Stop { at, loss })
    };
    (0..2)
        .flat_map(|round: usize| points.iter().filter_map(move |it| stop(round, it)))
        .collect()
}

fn shuffled(points: &[Unsynced], rng: &Rng) -> Vec<(u32, Unsynced)> {
    let mut points = Vec::from_iter((0..).zip(points.iter().copied()));
    for index in 1..points.len() {
        points.swap(index, rng.below(index as u32 + 1) as usize);
    }
    points
}

impl Stops {
    /// `None` if the run had no disk.
    pub fn new(first: &Record, seeds: &Rng) -> Option<Self> {
        let process = first.process.as_ref().filter(|it| it.has_disk)?;
        let rng = Rng::seeded(seeds.bits());
        let points = shuffled(
            process.boots.first().map_or(&[], |it| &it.stop_points),
            &rng,
        );
        Some(Self {
            rng,
            untried: first_stops(&points),
            untried_later: None,
            later_points: points.len() as u32,
            points,
            seed: first.random_seed,
            runs: 0,
            own_runs: 0,
            pairs: 0,
            has_other_choices: first.choice_points > 0
                || process.threads > 1
                || !process.fault_points.is_empty(),
            gaps: Vec::new(),
            next_gap: 0,
        })
    }

    /// Whether the test is small, and has points that are still to be tried.
    fn has_urgent_points(&self) -> bool {
        self.points.len() <= FEW_POINTS && !self.untried.is_empty()
    }

    pub fn learn(&mut self, record: &Record) {
        let Some(second) = record.process.as_ref().and_then(|it| it.boots.get(1)) else {
            return;
        };
        self.later_points = self.later_points.max(second.stop_points.len() as u32);
        let is_midway = |it: &Deviation| it.topic() == Some(Topic::Stop);
        if self.untried_later.is_none() && !record.deviations.iter().any(is_midway) {
            self.untried_later = Some(first_stops(&shuffled(&second.stop_points, &self.rng)));
        }
    }

    /// A run of its own and the seed that it needs, unless it is the turn of the rest of the search.
    pub fn next(&mut self) -> Option<(Method, Option<u64>)> {
        if self.points.is_empty() {
            return None;
        }
        self.runs += 1;
        if !self.has_other_choices || self.has_urgent_points() || self.runs.is_multiple_of(3) {
            let (stops, seed) = self.next_in_order();
            return Some((self.with_stops(Method::Replay(Vec::new()), stops), seed));
        }
        let (gap, stop) = if self.next_gap < self.gaps.len() {
            self.next_gap += 1;
            let at = StopAt::Resumed;
            (self.next_gap - 1, Stop { at, ..AT_END })
        } else if !self.gaps.is_empty() && self.runs.is_multiple_of(8) {
            let at = StopAt::Point(self.rng.below(self.points.len() as u32));
            let (gap, loss) = (self.rng.below(self.gaps.len() as u32), self.random_loss());
            (gap as usize, Stop { at, loss })
        } else {
            return None;
        };
        let (method, seed) = self.gaps[gap].clone();
        Some((self.with_stops(method, self.with_second(stop)), Some(seed)))
    }

    /// The stops of the next run that keeps production's order.
    fn next_in_order(&mut self) -> ([Stop; 2], Option<u64>) {
        self.own_runs += 1;
        let (is_urgent, turn) = (self.has_urgent_points(), self.own_runs % 4);
        if (is_urgent || turn != 0)
            && let Some(stop) = self.untried.pop_front()
        {
            // The last point is the test's end. The boot after it must be seen whole.
            let is_at_end =
                matches!(stop.at, StopAt::Point(it) if it as usize + 1 == self.points.len());
            return (
                if is_at_end {
                    [stop, AT_END]
                } else {
                    self.with_second(stop)
                },
                self.seed,
            );
        }
        let later = self.untried_later.as_mut().filter(|_| turn == 2);
        if let Some(second) = later.and_then(VecDeque::pop_front) {
            return ([AT_END, second], self.seed);
        }
        loop {
            let (round, place) = (
                self.pairs / self.points.len(),
                self.pairs % self.points.len(),
            );
            self.pairs += 1;
            // A large test has one round at most, which must have every loss.
            let offset = if self.points.len() > FEW_POINTS {
                place
            } else {
                0
            };
            let (loss, (point, unsynced)) = (
                OTHER_LOSSES[(round + offset) % OTHER_LOSSES.len()],
                self.points[place],
            );
            if is_worth_trying(loss, unsynced) {
                let at = StopAt::Point(point);
                let loss = match loss {
                    HOLE => Loss::OneBlock(unsynced.blocks - 2),
                    _ => loss,
                };
                return (self.with_second(Stop { at, loss }), None);
            }
        }
    }

    /// Adds stops to a run that the rest of the search has planned.
    pub fn add_to(&mut self, method: Method, seed: u64) -> Method {
        if matches!(method, Method::AtGap { .. }) && self.gaps.len() < KEPT_GAPS {
            self.gaps.push((method.clone(), seed));
        }
        let (point, loss) = (self.rng.below(self.points.len() as u32), self.random_loss());
        let stop = match (&method, self.rng.below(4)) {
            // An earlier stop could come before the gap or the fault that it aims at.
            (Method::AtGap { .. } | Method::Replay(_), _) => AT_END,
            (_, 0) => Stop { loss, ..AT_END },
            (_, 1) => Stop {
                at: StopAt::Resumed,
                loss,
            },
            _ => Stop {
                at: StopAt::Point(point),
                loss,
            },
        };
        self.with_stops(method, self.with_second(stop))
    }

    fn random_loss(&self) -> Loss {
        // Losing everything shows most of the syncs that are missing, so that is the likeliest.
        let place = self.rng.below(OTHER_LOSSES.len() as u32 + 2) as usize;
        OTHER_LOSSES.get(place).copied().unwrap_or(Loss::Everything)
    }

    /// Only a third boot can check what the second has written.
    fn with_second(&self, first: Stop) -> [Stop; 2] {
        // Recovery comes first in a boot, so early points are the likeliest.
        let scale = 2 << self.rng.below(self.later_points.max(1).ilog2() + 1);
        let at = match self.rng.below(2) {
            0 => StopAt::End,
            _ => StopAt::Point(self.rng.below(scale)),
        };
        let loss = self.random_loss();
        [first, Stop { at, loss }]
    }

    fn with_stops(&self, base: Method, stops: [Stop; 2]) -> Method {
        Method::Stopping {
            base: Box::new(base),
            stops: stops.into(),
            seed: self.rng.bits(),
        }
    }
}
