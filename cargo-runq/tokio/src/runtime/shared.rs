//! What a runtime's handles and threads share.

use std::collections::BTreeSet;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Poll, Waker};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use runq_exec::__internal::{self as internal, Pool, PoolThreads, Worker};
use runq_exec::time::ManualClock;

use super::context::{self, Entered, Role, Target};
use super::counters::Counters;
use super::id::Id;
use super::options::{Options, RELEASE, call};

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
    /// One for each worker, except in a search, where they share one.
    pub executors: Box<[Worker]>,
    pub counters: Box<[Counters]>,
    pub pool: Arc<Pool>,
    next_executor: AtomicUsize,
    is_closed: AtomicBool,
    /// The workers that have yet to drop their tasks and stop.
    running: Mutex<BTreeSet<usize>>,
    /// Whether none is left. Until then sockets and timers work, as tasks' last polls and
    /// destructors may use them.
    has_stopped: AtomicBool,
    /// The futures in `Handle::block_on`, whose timers and sockets must see a shutdown.
    visitors: Mutex<Vec<Waker>>,
}

struct Threads {
    runtime: Weak<Shared>,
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
        let named = thread::Builder::new().name((self.options.thread_name)());
        self.options
            .stack_size
            .into_iter()
            .fold(named, thread::Builder::stack_size)
    }

    fn run(&self, work: &mut dyn FnMut()) {
        let _entered = self.runtime.upgrade().map(|it| it.enter());
        call(&self.options.on_start);
        work();
        call(&self.options.on_stop);
    }
}

impl Shared {
    pub fn new(options: Options, is_local: bool) -> Arc<Self> {
        internal::set_pool_finder(|| context::with_runtime(|it| it.pool.clone()));
        let is_forced = !is_local && !options.is_multi_thread && internal::forces_multi_thread();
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
        let executors = if internal::is_searched() { 1 } else { workers };
        let executor = |_| Worker::new(clock.clone(), has_worker_threads);
        Arc::new_cyclic(|runtime| Self {
            id: Id::next(),
            has_worker_threads,
            home: is_local.then(|| thread::current().id()),
            started,
            executors: (0..executors).map(executor).collect(),
            counters: (0..workers).map(|_| Counters::default()).collect(),
            pool: Pool::new(
                Threads {
                    runtime: runtime.clone(),
                    options: options.clone(),
                    workers: if has_worker_threads { workers } else { 0 },
                },
                clock.clone(),
            ),
            clock: clock.clone(),
            options,
            next_executor: AtomicUsize::new(0),
            is_closed: AtomicBool::new(false),
            running: Mutex::new((0..workers).collect()),
            has_stopped: AtomicBool::new(false),
            visitors: Mutex::default(),
        })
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

    /// The executor for a new task.
    #[inline]
    pub fn next_executor(&self) -> &Worker {
        match &*self.executors {
            [only] => only,
            all => &all[self.next_executor.fetch_add(1, Relaxed) % all.len()],
        }
    }

    fn role(&self, worker: Option<usize>) -> Option<Role> {
        Some(Role {
            runtime: self.id,
            worker,
            may_block_in_place: self.has_worker_threads || worker.is_none(),
        })
    }

    /// The thread does nothing if `is_taken` has been set by the time that it starts.
    pub fn start_worker(
        self: &Arc<Self>,
        index: usize,
        is_taken: Arc<AtomicBool>,
    ) -> io::Result<()> {
        let this = self.clone();
        self.pool.start_worker(move || {
            let executor = &this.executors[index % this.executors.len()];
            let serve = || executor.serve(&this.around_sleep(index));
            if !is_taken.swap(true, SeqCst) && context::with_role(this.role(Some(index)), serve) {
                this.note_stopped(index);
            }
        })
    }

    fn note_stopped(&self, worker: usize) {
        let mut running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        if running.remove(&worker) && running.is_empty() {
            drop(running);
            self.has_stopped.store(true, SeqCst);
            let visitors = std::mem::take(&mut *self.visitors());
            visitors.into_iter().for_each(Waker::wake);
            #[cfg(any(feature = "net", feature = "process"))]
            internal::net::wake_background_waiters();
        }
    }

    fn around_sleep(&self, worker: usize) -> impl Fn(&mut dyn FnMut()) {
        let shift = self.counters[worker].start_shift();
        move |sleep| {
            call(&self.options.on_park);
            shift.park(sleep);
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
        if !drives {
            return self.block_on_beside(pin!(self.visit(future)));
        } else if self.has_worker_threads {
            return self.block_on_beside(future);
        }
        let (executor, tick) = (&self.executors[0], self.options.event_interval);
        loop {
            let drive = || executor.try_block_on(future.as_mut(), tick, &self.around_sleep(0));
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
                self.0.visitors().retain(|it| !is_own(it));
            }
        }
        let visit = Visit(self, poll_fn(|cx| Poll::Ready(cx.waker().clone())).await);
        self.visitors().push(visit.1.clone());
        future.await
    }

    fn visitors(&self) -> MutexGuard<'_, Vec<Waker>> {
        self.visitors.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn block_on_beside<F: Future>(&self, future: Pin<&mut F>) -> F::Output {
        let run = || internal::block_on_beside(self.clock.clone(), future);
        context::with_role(self.role(None), || internal::outside_executors(run))
    }

    /// Has another thread run the tasks of `worker` meanwhile.
    #[cfg(feature = "rt-multi-thread")]
    pub fn block_in_place<T>(self: &Arc<Self>, worker: usize, body: impl FnOnce() -> T) -> T {
        /// A search's workers share an executor, so one thread must go if the new one has started.
        struct TakeBack(Arc<AtomicBool>);
        impl Drop for TakeBack {
            fn drop(&mut self) {
                if internal::is_searched() && self.0.swap(true, SeqCst) {
                    Worker::retire_caller();
                }
            }
        }
        self.executors[worker % self.executors.len()].lend(|is_lent| {
            let take_back = is_lent.then(|| TakeBack(Arc::default()));
            if let Some(TakeBack(is_taken)) = &take_back {
                // Without a thread, the tasks wait for this one.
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
        if self.has_worker_threads {
            self.executors.iter().for_each(Worker::stop_serving);
        } else {
            let _entered = self.enter();
            self.executors.iter().for_each(Worker::close);
            self.note_stopped(0);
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
