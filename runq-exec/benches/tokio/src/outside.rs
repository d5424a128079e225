//! Workloads for a thread outside the runtime. Each returns the exact number of its operations.

use std::hint::black_box;

use tokio::runtime::Runtime;

use crate::as_task;
use crate::tasks::sum;

/// Spawns 1,000 tasks that return at once, joins them in order, and repeats.
pub fn spawn(runtime: &Runtime, ops: u64) -> u64 {
    let mut done = 0;
    while done < ops {
        let spawn = |_| runtime.spawn(async { black_box(1) });
        done += runtime.block_on(sum((0..1_000).map(spawn).collect()));
    }
    done
}

pub fn block_on(runtime: &Runtime, ops: u64) -> u64 {
    let round_trip = |_| as_task(runtime, async { black_box(1) });
    (0..ops).map(round_trip).sum()
}
