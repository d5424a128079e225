//! The data that a runtime's handles and threads share.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::thread::ThreadId;
use std::time::Instant;

use runq_exec_core::seam::runtime::Pool;
use runq_exec_core::seam::{catch, discard};
use runq_exec_core::time::ManualClock;

use super::counters::Counters;
use super::executor::RuntimeExecutor;
use super::id::Id;
use super::options::{Options, call};
use super::primitives::{CachePadded, lock};
use super::workers::{Driver, Workers};

/// What runs a runtime's tasks.
pub(crate) enum Scheduler {
    /// For a current-thread runtime. In a search it also stands in for a multi-thread one, whose
    /// worker threads all run this one executor.
    Executor(Box<RuntimeExecutor>),
    Workers(Arc<Workers>),
}

pub(crate) struct RuntimeState {
    pub id: Id,
    pub options: Options,
    /// Whether threads of its own run its tasks. A search can give any runtime some.
    pub has_worker_threads: bool,
    /// For a `LocalRuntime`, the thread that made it.
    pub local_thread: Option<ThreadId>,
    /// `None` if time cannot be paused.
    pub clock: Option<ManualClock>,
    /// Timers fire whole milliseconds after this.
    #[cfg_attr(not(feature = "time"), expect(dead_code))]
    pub started: Instant,
    pub scheduler: Scheduler,
    /// One for each worker.
    pub counters: Box<[CachePadded<Mutex<Counters>>]>,
    /// Its threads, which run both the workers and the blocking jobs.
    pub pool: Arc<Pool>,
    /// Whether a shutdown has closed the pool to new jobs.
    pub is_closed: AtomicBool,
    /// The workers that have yet to drop their tasks and stop.
    pub running_workers: Mutex<BTreeSet<usize>>,
    /// Whether all have stopped. Until then sockets and timers work, as tasks' last polls and
    /// destructors may use them.
    pub has_stopped: AtomicBool,
    /// The wakers of the futures in `Handle::block_on`. Those outlive a shutdown, which wakes them
    /// so that their timers and sockets can fail.
    pub block_on_wakers: Mutex<Vec<Waker>>,
}

impl RuntimeState {
    /// Where the timers and sockets of a multi-thread runtime wait, outside a search.
    #[inline]
    pub fn driver(&self) -> Option<&Driver> {
        match &self.scheduler {
            Scheduler::Executor(_) => None,
            Scheduler::Workers(workers) => Some(workers.driver()),
        }
    }

    /// Calls `park` between the user's two hooks, and counts it in the metrics of `worker`.
    pub(super) fn park_with_hooks(&self, worker: usize, park: &mut dyn FnMut()) {
        let call = |hook| match self.has_worker_threads {
            // The worker must go on, as no caller is there to take the panic.
            true => discard(catch(|| call(hook))),
            false => call(hook),
        };
        call(&self.options.on_park);
        lock(&self.counters[worker]).set_parked(true);
        park();
        lock(&self.counters[worker]).set_parked(false);
        call(&self.options.on_unpark);
    }
}
