//! The cost of each thing that an executor does.

use runq_exec::tag::Tags;

use crate::harness::{Meter, Peers, Row, Section, Target};
use crate::runtimes::{Monoio, RunqExec, Runtime, Tokio, Workload, entry, everywhere};
use crate::workloads::tags::{LocalNotifyMap, SharedNotifyMap, TagSignal, TagTable};
use crate::workloads::tasks::{Blocked, Channel, SpawnAndJoin, WakeRing, Yield};

pub const YIELD: Yield = Yield { tasks: 100 };
pub const RING: WakeRing = WakeRing {
    tasks: 1_000,
    tokens: 1,
};
pub const BUSY_RING: WakeRing = WakeRing {
    tasks: 1_000,
    tokens: 100,
};
pub const SPAWN: SpawnAndJoin = SpawnAndJoin { tasks: 1_000 };

pub fn section() -> Section {
    let times = |times| Target::Times(times, Peers::All);
    let rows = vec![
        timed("yield", "yield, 100 tasks", YIELD, 200_000).target(times(2.0)),
        timed("wake", "wake another task, ring of 1,000", RING, 30_000).target(times(1.5)),
        timed(
            "wake/busy",
            "wake another task, ring of 1,000 with 100 ready",
            BUSY_RING,
            100_000,
        )
        .target(times(1.5)),
        timed("spawn", "spawn and join, 1,000 at a time", SPAWN, 50_000)
            .target(Target::Times(3.0, Peers::Only(Tokio::NAME)))
            .target(Target::Times(1.0, Peers::Except(Monoio::NAME)))
            .target(Target::Times(0.8, Peers::Only(Monoio::NAME))),
        timed(
            "channel",
            "`futures` channel message, 1 pair",
            Channel { tasks: 2 },
            10_000,
        )
        .target(times(1.1)),
        timed(
            "channel/busy",
            "`futures` channel message, 50 pairs",
            Channel { tasks: 100 },
            30_000,
        )
        .target(times(1.1)),
        tag::<SharedNotifyMap>("tag/shared", "a locked map of `Notify`").target(times(1.0)),
        tag::<LocalNotifyMap>("tag/local", "a one-thread map that never forgets")
            .target(times(1.0)),
        row(
            "memory",
            "blocked task, at 1,000,000",
            Blocked,
            Meter::ResidentMemory,
            1_000_000,
        )
        .target(Target::AtMost(120.0)),
        allocations("alloc/spawn", "spawn and join", SPAWN).target(Target::AtMost(1.0)),
        allocations("alloc/yield", "yield", YIELD).target(Target::AtMost(0.0)),
        allocations("alloc/wake", "wake another task", RING).target(Target::AtMost(0.0)),
    ];
    Section {
        title: "Executor",
        rows,
    }
}

fn row(id: &str, label: &str, workload: impl Workload, meter: Meter, ops: u64) -> Row {
    Row::new(id, label, meter, ops).entries(everywhere(workload, meter))
}

fn timed(id: &str, label: &str, workload: impl Workload, ops: u64) -> Row {
    row(id, label, workload, Meter::Time, ops)
}

fn allocations(id: &str, label: &str, workload: impl Workload) -> Row {
    row(id, label, workload, Meter::Allocations, 100_000)
}

fn tag<Map: TagTable>(id: &str, map: &str) -> Row {
    const OTHERS: usize = 100_000;
    let label = format!("tag signal to waiter running, 100,000 other tags; against {map}");
    Row::new(id, label, Meter::Time, 50_000).rounds(9).entries([
        entry::<RunqExec>(TagSignal::<Tags<u64>>::new(OTHERS), Meter::Time),
        entry::<Tokio>(TagSignal::<Map>::new(OTHERS), Meter::Time),
    ])
}
