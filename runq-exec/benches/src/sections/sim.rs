//! How fast the simulation runs schedules, and how few it needs, beside shuttle.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use crate::harness::{Better, Entry, Meter, OURS, Row, Section};
use crate::workloads::searches::{self, PATIENCE, Searcher};

const SEEDS: u64 = 100;

const SEARCHERS: [(&str, Searcher); 7] = [
    (OURS, Searcher::Sim),
    ("shuttle-random", Searcher::Random),
    ("shuttle-urw", Searcher::Urw),
    ("shuttle-pct1", Searcher::Pct(1)),
    ("shuttle-pct2", Searcher::Pct(2)),
    ("shuttle-pct3", Searcher::Pct(3)),
    ("shuttle-pct5", Searcher::Pct(5)),
];

pub fn section() -> Section {
    let speed = |(name, searcher): (_, Searcher)| {
        Entry::new(name, move |ops| searcher.schedules_a_second(ops as usize))
    };
    let label = "search speed";
    let mut speed = Row::new("sim/speed", label, Meter::Time, PATIENCE as u64)
        .unit("schedules/s")
        .rounds(5)
        .entries(SEARCHERS.map(speed));
    speed.better = Better::Higher;

    let tallies = Rc::new(Tallies::default());
    let over_all_bugs =
        |id, label, sum_up: fn(&[Tally]) -> f64| tallies.row(id, label, searches::names(), sum_up);
    let missed =
        over_all_bugs("sim/missed", "searches that miss their bug", misses).unit("searches");
    let label = "to the first failure, mean of the bugs";
    let mean = over_all_bugs("sim/first", label, geometric_mean);
    let each = searches::names().into_iter().map(|name| {
        let label = format!("to the first failure, {}", name.replace('_', " "));
        tallies.row(
            &format!("sim/bug/{name}"),
            &label,
            vec![name],
            geometric_mean,
        )
    });
    Section {
        title: "Simulation",
        rows: [speed, missed, mean].into_iter().chain(each).collect(),
    }
}

/// One searcher's results on one bug, over all the seeds.
#[derive(Clone, Copy)]
struct Tally {
    mean_schedules: f64,
    misses: usize,
}

impl Tally {
    fn of(searches: &[Option<usize>]) -> Self {
        let total: usize = searches.iter().map(|it| it.unwrap_or(PATIENCE)).sum();
        Tally {
            mean_schedules: total as f64 / searches.len() as f64,
            misses: searches.iter().filter(|it| it.is_none()).count(),
        }
    }
}

fn misses(tallies: &[Tally]) -> f64 {
    tallies.iter().map(|tally| tally.misses as f64).sum()
}

fn geometric_mean(tallies: &[Tally]) -> f64 {
    let logs = tallies.iter().map(|tally| tally.mean_schedules.ln());
    (logs.sum::<f64>() / tallies.len() as f64).exp()
}

/// By searcher, bug and number of seeds. Counts do not vary, so the rows share them.
#[derive(Default)]
struct Tallies(RefCell<HashMap<(&'static str, &'static str, u64), Tally>>);

impl Tallies {
    fn row(
        self: &Rc<Self>,
        id: &str,
        label: &str,
        bugs: Vec<&'static str>,
        sum_up: fn(&[Tally]) -> f64,
    ) -> Row {
        let entry = |(name, searcher): (_, Searcher)| {
            let (tallies, bugs) = (self.clone(), bugs.clone());
            Entry::new(name, move |seeds| {
                let mut known = tallies.0.borrow_mut();
                let tally = |&bug| {
                    let search = || Tally::of(&searcher.schedules_to_fail(bug, seeds));
                    *known.entry((name, bug, seeds)).or_insert_with(search)
                };
                sum_up(&bugs.iter().map(tally).collect::<Vec<_>>())
            })
        };
        Row::new(id, label, Meter::Time, SEEDS)
            .unit("schedules")
            .rounds(1)
            .entries(SEARCHERS.map(entry))
    }
}
