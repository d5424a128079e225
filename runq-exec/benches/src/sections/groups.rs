//! What priorities and turns give, and what groups cost.

use std::future::pending;

use runq_exec::{Executor, Group};

use super::executor::YIELD;
use crate::harness::{Entry, Meter, OURS, Row, Section};
use crate::runtimes::{self, Workload};
use crate::workloads::groups::{Currency, Shares, flood, periodic};
use crate::workloads::timers::{RunqExec, Timers, Tokio};

/// runq-exec with every task at the root.
const NO_GROUPS: &str = "no-groups";

/// runq-exec with one group.
const NO_SIBLINGS: &str = "no-siblings";

const FLOOD: usize = 10_000;

pub fn section() -> Section {
    let label = "p99 lateness beside 10,000 busy tasks";
    let late = Row::new("groups/late", label, Meter::Time, 1_000)
        .unit("µs")
        .rounds(5)
        .entries([
            Entry::new(OURS, late_with_priority),
            Entry::new(NO_GROUPS, late_at_the_root),
            Entry::new(Tokio::NAME, late_on_tokio),
        ]);
    let label = "yield in a group 3 deep, 100 tasks";
    let deep = Row::new("groups/deep", label, Meter::Time, 200_000)
        .entries([yields(OURS, 3, 0), yields(NO_GROUPS, 0, 0)]);
    let label = "yield in a group, 100 tasks, beside 100,000 idle groups";
    let idle = Row::new("groups/idle", label, Meter::Time, 200_000)
        .entries([yields(OURS, 1, 100_000), yields(NO_SIBLINGS, 1, 0)]);
    let rows = vec![
        late,
        shares(Currency::Polls, false),
        shares(Currency::Polls, true),
        shares(Currency::Time, false),
        shares(Currency::Time, true),
        deep,
        idle,
    ];
    Section {
        title: "Groups",
        rows,
    }
}

fn late_with_priority(ticks: u64) -> f64 {
    late_in(|| Group::builder().priority(1).build(), ticks)
}

fn late_at_the_root(ticks: u64) -> f64 {
    late_in(Group::current, ticks)
}

fn late_in(group: fn() -> Group, ticks: u64) -> f64 {
    RunqExec::run(async move {
        for _ in 0..FLOOD {
            runq_exec::spawn(flood());
        }
        let task = group().spawn(periodic::<RunqExec>(ticks));
        task.await.expect("the task failed")
    })
}

fn late_on_tokio(ticks: u64) -> f64 {
    Tokio::run(async move {
        for _ in 0..FLOOD {
            tokio::task::spawn_local(flood());
        }
        let task = tokio::task::spawn_local(periodic::<Tokio>(ticks));
        task.await.expect("the task failed")
    })
}

fn shares(currency: Currency, is_interrupted: bool) -> Row {
    let name = match currency {
        Currency::Polls => "polls",
        Currency::Time => "time",
    };
    let (variant, beside) = if is_interrupted {
        ("cut", ", with a higher priority cutting in")
    } else {
        ("alone", "")
    };
    let workload = Shares {
        currency,
        is_interrupted,
    };
    let id = format!("groups/shares/{name}/{variant}");
    let label = format!("worst error in 1:2:7 shares of {name}{beside}");
    Row::new(id, label, Meter::Time, 100_000)
        .unit("points")
        // The median of several would hide an error that comes and goes.
        .rounds(1)
        .entries([Entry::new(OURS, move |polls| workload.error(polls))])
}

/// The `yield` row, `depth` groups down, beside `idle` groups that each hold a blocked task.
fn yields(name: &'static str, depth: usize, idle: usize) -> Entry {
    Entry::new(name, move |ops| {
        let executor = Executor::fair();
        let below = |parent: &Group| Group::builder().build_in(parent);
        let idle: Vec<Group> = (0..idle).map(|_| below(&executor.root())).collect();
        for group in &idle {
            group.spawn(pending::<()>());
        }
        executor.run_until_stalled();
        let group = (0..depth).fold(executor.root(), |parent, _| below(&parent));
        let task = group.spawn(YIELD.run(runtimes::RunqExec, Meter::Time, ops));
        executor.block_on(task).expect("the task failed")
    })
}
