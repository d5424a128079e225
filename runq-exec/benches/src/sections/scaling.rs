//! The cost of each operation as the number of tasks grows.
//!
//! Two peers run beside runq-exec, to show how much of a rise is the caches'.

use runq_exec::tag::Tags;

use crate::harness::{Entry, Meter, Row, Section};
use crate::runtimes::{Monoio, RunqExec, Tokio, Workload, entry};
use crate::workloads::tags::{SharedNotifyMap, TagSignal};
use crate::workloads::tasks::{Channel, SpawnAndJoin, WakeRing, Yield};

/// A number of tasks, as it is written in ids and in labels, and the rounds that it has time for.
const SIZES: [(usize, &str, &str, u64); 4] = [
    (1_000, "1k", "1,000", 9),
    (10_000, "10k", "10,000", 9),
    (100_000, "100k", "100,000", 9),
    (1_000_000, "1m", "1,000,000", 5),
];

pub fn section() -> Section {
    let rows = [
        // A task's last poll is not a yield, so each does enough to make that one a small part.
        series("yield", "yield", 10, |tasks| with_peers(Yield { tasks })),
        series("wake", "wake another task", 1, |tasks| {
            with_peers(WakeRing { tasks, tokens: 100 })
        }),
        series("spawn", "spawn and join", 1, |tasks| {
            with_peers(SpawnAndJoin { tasks })
        }),
        series("channel", "channel message", 1, |tasks| {
            with_peers(Channel { tasks })
        }),
        series("tag", "tag signal", 0, |tasks| {
            vec![
                entry::<RunqExec>(TagSignal::<Tags<u64>>::new(tasks), Meter::Time),
                entry::<Tokio>(TagSignal::<SharedNotifyMap>::new(tasks), Meter::Time),
            ]
        }),
    ];
    Section {
        title: "Scaling",
        rows: rows.into_iter().flatten().collect(),
    }
}

/// A row for each size.
fn series(id: &str, label: &str, ops_per_task: u64, entries: fn(usize) -> Vec<Entry>) -> [Row; 4] {
    SIZES.map(|(tasks, short, long, rounds)| {
        let (id, label) = (
            format!("scale/{id}/{short}"),
            format!("{label}, {long} tasks"),
        );
        let ops = (ops_per_task * tasks as u64).max(100_000);
        Row::new(id, label, Meter::Time, ops)
            .rounds(rounds)
            .entries(entries(tasks))
    })
}

fn with_peers(workload: impl Workload) -> Vec<Entry> {
    vec![
        entry::<RunqExec>(workload, Meter::Time),
        entry::<Tokio>(workload, Meter::Time),
        entry::<Monoio>(workload, Meter::Time),
    ]
}
