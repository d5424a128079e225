//! Making a runtime from its options.

use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};
use std::{io, thread};

use runq_exec_core::seam::runtime::{PauseExt, Pool, PoolThreads, set_pool_finder};
use runq_exec_core::time::ManualClock;

use super::executor::RuntimeExecutor;
use super::id::Id;
use super::options::{Options, RELEASE, call};
use super::state::{RuntimeState, Scheduler};
use super::workers::Workers;
use super::{CANNOT_PAUSE, context};
use crate::search::is_searched;

/// Starts no thread.
pub(super) fn new_runtime(options: Options, is_local: bool) -> io::Result<Arc<RuntimeState>> {
    set_pool_finder(|| context::with_runtime(|it| it.pool.clone()));
    let has_worker_threads = options.is_multi_thread
        || !is_local && runq_bridge::search().is_some_and(|it| it.forces_multi_thread());
    let worker_threads = has_worker_threads.then(|| options.worker_count());
    let workers = worker_threads.unwrap_or(1);

    let may_pause = cfg!(feature = "test-util") && !options.is_multi_thread;
    assert!(may_pause || !options.starts_paused, "{CANNOT_PAUSE}");
    // Before 1.55, a paused clock skips by whole milliseconds, and so can pass the deadline.
    let unit = Duration::from_nanos(if RELEASE < 55 { 1_000_000 } else { 1 });
    let clock = may_pause.then(|| ManualClock::skipping(unit));
    let started = (clock.as_ref()).map_or_else(Instant::now, |it| it.now().into_std());
    if let Some(clock) = &clock {
        clock.set_paused(options.starts_paused);
    }

    let scheduler = if has_worker_threads && !is_searched() {
        let workers = Workers::new(workers, options.event_interval, options.has_io)?;
        Scheduler::Workers(workers)
    } else {
        let executor = RuntimeExecutor::new(clock.clone(), has_worker_threads);
        Scheduler::Executor(Box::new(executor))
    };
    let threads = |runtime: &Weak<_>| Threads {
        runtime: runtime.clone(),
        options: options.clone(),
        workers: worker_threads.unwrap_or(0),
    };
    Ok(Arc::new_cyclic(|runtime| RuntimeState {
        id: Id::next(),
        options: options.clone(),
        has_worker_threads,
        local_thread: is_local.then(|| thread::current().id()),
        started,
        scheduler,
        counters: (0..workers).map(|_| Default::default()).collect(),
        pool: Pool::new(threads(runtime), clock.clone()),
        clock,
        is_closed: false.into(),
        running_workers: Mutex::new((0..workers).collect()),
        has_stopped: false.into(),
        block_on_wakers: Mutex::default(),
    }))
}

/// Tells the pool how to make and run the runtime's threads.
struct Threads {
    runtime: Weak<RuntimeState>,
    options: Options,
    workers: usize,
}

impl PoolThreads for Threads {
    fn limit(&self) -> usize {
        self.options.blocking_threads.saturating_add(self.workers)
    }

    fn keep_alive(&self) -> Duration {
        self.options.keep_alive
    }

    fn builder(&self) -> thread::Builder {
        let named = thread::Builder::new().name(self.options.next_thread_name());
        (self.options.stack_size.into_iter()).fold(named, thread::Builder::stack_size)
    }

    fn run(&self, work: &mut dyn FnMut()) {
        let _entered = self.runtime.upgrade().and_then(|it| context::enter(&it));
        call(&self.options.on_start);
        work();
        call(&self.options.on_stop);
    }
}
