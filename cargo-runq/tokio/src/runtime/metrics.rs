//! tokio's stable metrics.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::time::Duration;

use super::primitives::lock;
use super::state::{RuntimeState, Scheduler};

#[derive(Clone)]
pub struct RuntimeMetrics(pub(super) Arc<RuntimeState>);

impl RuntimeMetrics {
    pub fn num_workers(&self) -> usize {
        if self.0.options.is_multi_thread {
            self.0.counters.len()
        } else {
            1
        }
    }

    pub fn num_alive_tasks(&self) -> usize {
        match &self.0.scheduler {
            Scheduler::Executor(executor) => executor.alive_tasks(),
            Scheduler::Workers(workers) => workers.alive_tasks(),
        }
    }

    /// The tasks that other threads have queued, and that no worker has taken in yet.
    pub fn global_queue_depth(&self) -> usize {
        match &self.0.scheduler {
            Scheduler::Executor(executor) => executor.injected_tasks(),
            Scheduler::Workers(workers) => workers.injected_tasks(),
        }
    }

    pub fn worker_total_busy_duration(&self, worker: usize) -> Duration {
        lock(&self.0.counters[worker]).busy_time()
    }

    pub fn worker_park_count(&self, worker: usize) -> u64 {
        self.worker_park_unpark_count(worker).div_ceil(2)
    }

    pub fn worker_park_unpark_count(&self, worker: usize) -> u64 {
        lock(&self.0.counters[worker]).parks_and_unparks
    }
}

impl UnwindSafe for RuntimeMetrics {}
impl RefUnwindSafe for RuntimeMetrics {}

impl fmt::Debug for RuntimeMetrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RuntimeMetrics")
            .field("runtime", &self.0.id)
            .finish()
    }
}
