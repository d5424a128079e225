//! What a runtime's handles and threads share.

use std::collections::BTreeSet;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use runq_bridge::Flavor;
use runq_exec_core::JoinHandle;
use runq_exec_core::seam::runtime::{self as seam, PauseExt, Pool};
use runq_exec_core::time::ManualClock;

use super::context::{self, Entered, Role, Target};
use super::counters::Counters;
use super::executor::RuntimeExecutor;
use super::id::Id;
use super::options::{Options, RELEASE, call};
use super::pool;
use super::primitives::lock;
use super::workers::{Driver, Served, Workers, ignore_panic};
use crate::search;

/// What runs a runtime's tasks.
pub(crate) enum Scheduler {
    /// For a current-thread runtime. In a search it is also the model of a multi-thread one, and
    /// all the worker threads serve it.
    Executor(Box<RuntimeExecutor>),
    Workers(Arc<Workers>),
}

pub(crate) struct Shared {
    pub id: Id,
    pub options: Options,
    /// Whether threads of its own run its tasks. A search can give any runtime some.
    pub has_worker_threads: bool,
    /// The thread of a `LocalRuntime`.
    pub home: Option<ThreadId>,
    /// `None` if time cannot be paused.
    pub clock: Option<ManualClock>,
    /// Timers fire whole milliseconds after this.
    #[allow(dead_code, reason = "only some features read this")]
    pub started: Instant,
    pub scheduler: Scheduler,
    pub counters: Box<[Counters]>,
    pub pool: Arc<Pool>,
    is_closed: AtomicBool,
    /// The workers that have yet to drop their tasks and stop.
    running: Mutex<BTreeSet<usize>>,
    /// Whether none is left. Until then sockets and timers work, as tasks' last polls and
    /// destructors may use them.
    has_stopped: AtomicBool,
    /// The futures in `Handle::block_on`, whose timers and sockets must see a shutdown.
    visitors: Mutex<Vec<Waker>>,
}

impl Shared {
    pub fn new(options: Options, is_local: bool) -> io::Result<Arc<Self>> {
        seam::set_pool_finder(|| context::with_runtime(|it| it.pool.clone()));
        let is_forced = !is_local
            && !options.is_multi_thread
            && runq_bridge::search().is_some_and(|it| it.forces_multi_thread());
        let has_worker_threads = options.is_multi_thread || is_forced;
        let workers = if has_worker_threads {
            options.worker_count()
        } else {
            1
        };
        let may_pause = cfg!(feature = "test-util") && !options.is_multi_thread;
        assert!(
            may_pause || !options.starts_paused,
            "{}",
            super::CANNOT_PAUSE
        );
        // tokio used to skip by whole milliseconds, and so could pass the deadline.
        let unit = Duration::from_nanos(if RELEASE < 55 { 1_000_000 } else { 1 });
        let clock = may_pause.then(|| ManualClock::skipping(unit));
        let started = clock
            .as_ref()
            .map_or_else(Instant::now, |it| it.now().into_std());
        if let Some(clock) = &clock {
            clock.set_paused(options.starts_paused);
        }
        let scheduler = if has_worker_threads && !search::is_searched() {
            Scheduler::Workers(Workers::new(
                workers,
                options.event_interval,
                options.has_io,
            )?)
        } else {
            let executor = RuntimeExecutor::new(clock.clone(), has_worker_threads);
            Scheduler::Executor(Box::new(executor))
        };
        let worker_threads = if has_worker_threads { workers } else { 0 };
        Ok(Arc::new_cyclic(|runtime: &std::sync::Weak<Self>| Self {
            id: Id::next(),
            has_worker_threads,
            home: is_local.then(|| thread::current().id()),
            started,
            scheduler,
            counters: (0..workers).map(|_| Counters::default()).collect(),
            pool: {
                let runtime = runtime.clone();
                let enter = move || runtime.upgrade()?.enter();
                pool::new(options.clone(), worker_threads, clock.clone(), enter)
            },
            clock: clock.clone(),
            options,
            is_closed: AtomicBool::new(false),
            running: Mutex::new((0..workers).collect()),
            has_stopped: AtomicBool::new(false),
            visitors: Mutex::default(),
        }))
    }

    /// Does nothing while the thread's locals are being destroyed.
    fn enter(self: &Arc<Self>) -> Option<Entered> {
        Entered::new(Target::Runtime(self.clone())).ok()
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }

    pub fn has_stopped(&self) -> bool {
        self.has_stopped.load(Relaxed)
    }

    /// Where the timers and sockets of a multi-thread runtime wait, outside a search.
    #[inline]
    pub fn driver(&self) -> Option<&Driver> {
        match &self.scheduler {
            Scheduler::Executor(_) => None,
            Scheduler::Workers(workers) => Some(workers.driver()),
        }
    }

    /// The executor of a `LocalRuntime`.
    pub fn local_executor(&self) -> &RuntimeExecutor {
        match &self.scheduler {
            Scheduler::Executor(executor) => executor,
            Scheduler::Workers(_) => unreachable!("a `LocalRuntime` has no worker threads"),
        }
    }

    #[inline]
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        match &self.scheduler {
            Scheduler::Workers(workers) => workers.spawn(future),
            Scheduler::Executor(executor) => {
                let task = executor.spawn(future);
                if self.has_worker_threads {
                    search::after_spawn();
                }
                task
            }
        }
    }

    fn role(&self, worker: Option<usize>) -> Option<Role> {
        Some(Role {
            runtime: self.id,
            worker,
            may_block_in_place: self.has_worker_threads || worker.is_none(),
        })
    }

    /// After a failure, the runtime must be shut down.
    pub fn start_workers(self: &Arc<Self>) -> io::Result<()> {
        let count = self.counters.len();
        for index in (0..count).filter(|_| self.has_worker_threads) {
            let started = self.start_worker(index, Arc::default());
            started.inspect_err(|_| (index..count).for_each(|it| self.note_stopped(it)))?;
        }
        Ok(())
    }

    /// The thread does nothing if `is_taken` has been set by the time that it starts.
    fn start_worker(self: &Arc<Self>, index: usize, is_taken: Arc<AtomicBool>) -> io::Result<()> {
        let this = self.clone();
        self.pool.start_worker(move || {
            if !is_taken.swap(true, SeqCst) {
                context::set_served(Some(this.clone()));
                let served = context::with_role(this.role(Some(index)), || this.serve(index));
                context::set_served(None);
                if served == Served::ToTheEnd {
                    this.counters[index].stop_work();
                    this.note_stopped(index);
                }
            }
        })
    }

    fn serve(&self, worker: usize) -> Served {
        self.counters[worker].start_work();
        let around_sleep = &self.around_sleep(worker);
        match &self.scheduler {
            Scheduler::Executor(executor) => executor.serve(around_sleep),
            Scheduler::Workers(workers) => workers.serve(worker, around_sleep),
        }
    }

    fn note_stopped(&self, worker: usize) {
        let mut running = lock(&self.running);
        if running.remove(&worker) && running.is_empty() {
            drop(running);
            self.has_stopped.store(true, SeqCst);
            self.driver().into_iter().for_each(Driver::close);
            let visitors = std::mem::take(&mut *lock(&self.visitors));
            visitors.into_iter().for_each(Waker::wake);
            #[cfg(any(feature = "net", feature = "process"))]
            seam::net::wake_background_waiters();
        }
    }

    fn around_sleep(&self, worker: usize) -> impl Fn(&mut dyn FnMut()) {
        let call = |hook| match self.has_worker_threads {
            // The worker must go on, as no caller is there to take the panic.
            true => ignore_panic(|| call(hook)),
            false => call(hook),
        };
        move |sleep| {
            call(&self.options.on_park);
            self.counters[worker].park(sleep);
            call(&self.options.on_unpark);
        }
    }

    /// Runs `future`, and a current-thread runtime's tasks too if `drives`.
    #[track_caller]
    pub fn block_on(
        self: &Arc<Self>,
        mut future: Pin<&mut impl Future<Output = ()>>,
        drives: bool,
    ) {
        refuse_nesting();
        let _entered = self.enter();
        let executor = match &self.scheduler {
            _ if !drives => return self.block_on_beside(pin!(self.visit(future))),
            Scheduler::Executor(executor) if !self.has_worker_threads => executor,
            _ => return self.block_on_beside(future),
        };
        let tick = self.options.event_interval;
        loop {
            let drive = || {
                let _working = self.counters[0].while_working();
                executor.try_block_on(future.as_mut(), tick, &self.around_sleep(0))
            };
            if context::with_role(self.role(Some(0)), drive).is_some() {
                return;
            }
            let until_free = pin!(poll_fn(|cx| match executor.is_free(cx.waker()) {
                true => Poll::Ready(None),
                false => future.as_mut().poll(cx).map(Some),
            }));
            if self.block_on_beside(until_free).is_some() {
                return;
            }
        }
    }

    /// Polls `future` once more if the runtime shuts down meanwhile.
    async fn visit<F: Future>(&self, future: Pin<&mut F>) -> F::Output {
        struct Visit<'a>(&'a Shared, Waker);
        impl Drop for Visit<'_> {
            fn drop(&mut self) {
                let is_own = |it: &Waker| it.data() == self.1.data();
                lock(&self.0.visitors).retain(|it| !is_own(it));
            }
        }
        let visit = Visit(self, poll_fn(|cx| Poll::Ready(cx.waker().clone())).await);
        lock(&self.visitors).push(visit.1.clone());
        future.await
    }

    fn block_on_beside<F: Future>(&self, future: Pin<&mut F>) -> F::Output {
        let run = || match self.driver() {
            Some(driver) => driver.block_on(future),
            None => {
                search::new_executor(self.clock.clone(), Flavor::MultiThread, None).block_on(future)
            }
        };
        context::with_role(self.role(None), || seam::outside_executors(run))
    }

    /// Has another thread go on as `worker`. The caller takes that back if `body` ends before the
    /// other has started. Otherwise it finishes its poll as a thread outside the runtime does.
    #[cfg(feature = "rt-multi-thread")]
    pub fn block_in_place<T>(self: &Arc<Self>, worker: usize, body: impl FnOnce() -> T) -> T {
        struct TakeBack<'a>(&'a Scheduler, usize, Arc<AtomicBool>);
        impl Drop for TakeBack<'_> {
            fn drop(&mut self) {
                match (self.0, self.2.swap(true, SeqCst)) {
                    (Scheduler::Workers(workers), false) => workers.take_back(self.1),
                    (Scheduler::Executor(_), true) => RuntimeExecutor::retire_caller(),
                    _ => {}
                }
            }
        }
        let was_worker = match &self.scheduler {
            Scheduler::Executor(_) => !RuntimeExecutor::is_caller_retired(),
            Scheduler::Workers(workers) => workers.hand_over(),
        };
        seam::outside_executors(|| {
            let take_back = was_worker.then(|| TakeBack(&self.scheduler, worker, Arc::default()));
            if let Some(TakeBack(_, _, is_taken)) = &take_back {
                // Without a thread, the other workers steal its tasks.
                let _ = self.start_worker(worker, is_taken.clone());
            }
            body()
        })
    }

    /// Drops every task, and waits up to `limit` for the threads.
    pub fn shut_down(self: &Arc<Self>, limit: Duration) {
        if self.is_closed() {
            return;
        }
        match &self.scheduler {
            Scheduler::Workers(workers) => workers.close(),
            Scheduler::Executor(executor) if self.has_worker_threads => executor.stop_serving(),
            Scheduler::Executor(executor) => {
                let _entered = self.enter();
                executor.close();
                self.note_stopped(0);
            }
        }
        // Only now, as the tasks' destructors may use files.
        self.is_closed.store(true, SeqCst);
        self.pool.close();
        if limit.is_zero() || thread::panicking() && context::role().is_some() {
            return;
        }
        assert!(
            context::role().is_none(),
            "Cannot drop a runtime in a context where blocking is not allowed. \
             This happens when a runtime is dropped from within an asynchronous context."
        );
        self.pool.join(limit);
    }
}

#[track_caller]
pub(super) fn refuse_nesting() {
    assert!(
        context::role().is_none(),
        "Cannot start a runtime from within a runtime. This happens because a function (like \
         `block_on`) attempted to block the current thread while the thread is being used to drive \
         asynchronous tasks. If you are in an async function, use `.await` on the future instead \
         of blocking on it."
    );
}
