//! The cost of each thing that an executor does.

use runq_exec::tag::Tags;

use crate::floor;
use crate::harness::{Meter, Row, Section};
use crate::runtimes::{RunqExec, Tokio, Workload, entry, everywhere};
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
    let rows = vec![
        timed("yield", "yield, 100 tasks", YIELD, 200_000),
        timed("wake", "wake, 1 of 1,000 ready", RING, 30_000),
        timed("wake/busy", "wake, 100 of 1,000 ready", BUSY_RING, 100_000),
        timed("spawn", "spawn and join, 1,000 tasks", SPAWN, 50_000),
        timed(
            "channel",
            "channel message, 1 pair",
            Channel { tasks: 2 },
            10_000,
        ),
        timed(
            "channel/busy",
            "channel message, 50 pairs",
            Channel { tasks: 100 },
            30_000,
        ),
        tag::<SharedNotifyMap>("tag/shared", "a locked map"),
        tag::<LocalNotifyMap>("tag/local", "a local map"),
        row(
            "memory",
            "blocked task",
            Blocked,
            Meter::ResidentMemory,
            1_000_000,
        ),
        allocations("alloc/spawn", "spawn and join", SPAWN),
        allocations("alloc/yield", "yield", YIELD),
        allocations("alloc/wake", "wake another task", RING),
    ];
    Section {
        title: "Executor",
        rows,
    }
}

fn row(id: &str, label: &str, workload: impl Workload, meter: Meter, ops: u64) -> Row {
    Row::new(id, label, meter, ops)
        .entries(everywhere(workload, meter))
        .entries([floor::entry(workload, meter)])
}

fn timed(id: &str, label: &str, workload: impl Workload, ops: u64) -> Row {
    row(id, label, workload, Meter::Time, ops)
}

fn allocations(id: &str, label: &str, workload: impl Workload) -> Row {
    row(id, label, workload, Meter::Allocations, 100_000)
}

fn tag<Map: TagTable>(id: &str, map: &str) -> Row {
    const OTHERS: usize = 100_000;
    let label = format!("tag signal, against {map}");
    Row::new(id, label, Meter::Time, 50_000).rounds(9).entries([
        entry::<RunqExec>(TagSignal::<Tags<u64>>::new(OTHERS), Meter::Time),
        entry::<Tokio>(TagSignal::<Map>::new(OTHERS), Meter::Time),
    ])
}
