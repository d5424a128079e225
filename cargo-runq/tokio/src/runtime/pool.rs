//! A runtime's threads, which run its workers and its blocking jobs.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use runq_exec_core::seam::runtime::{Pool, PoolThreads};
use runq_exec_core::time::ManualClock;

use super::options::{Options, call};

struct Threads<E> {
    options: Options,
    workers: usize,
    enter: E,
}

/// Each thread keeps what `enter` gives it, for as long as it lives.
pub(super) fn new<Guard>(
    options: Options,
    workers: usize,
    clock: Option<ManualClock>,
    enter: impl Fn() -> Guard + Send + Sync + 'static,
) -> Arc<Pool> {
    let threads = Threads {
        options,
        workers,
        enter,
    };
    Pool::new(threads, clock)
}

impl<Guard, E: Fn() -> Guard + Send + Sync> PoolThreads for Threads<E> {
    fn limit(&self) -> usize {
        self.options.blocking_threads.saturating_add(self.workers)
    }

    fn keep_alive(&self) -> Duration {
        self.options.keep_alive
    }

    fn builder(&self) -> thread::Builder {
        let named = thread::Builder::new().name((self.options.thread_name)());
        self.options
            .stack_size
            .into_iter()
            .fold(named, thread::Builder::stack_size)
    }

    fn run(&self, work: &mut dyn FnMut()) {
        let _entered = (self.enter)();
        call(&self.options.on_start);
        work();
        call(&self.options.on_stop);
    }
}
