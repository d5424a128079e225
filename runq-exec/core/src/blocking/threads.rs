//! A pool of threads for blocking jobs. There is one by default, and a runtime may bring its own.

use std::cell::Cell;
use std::collections::VecDeque;
use std::panic::Location;
use std::sync::{Arc, Condvar, LazyLock, Mutex, OnceLock, PoisonError};
use std::time::Duration;
use std::{io, thread};

use slab::Slab;

use crate::executor::director;
use crate::sync::lock_std;
use crate::time::{Hold, ManualClock};
use crate::unwind;

/// Room for this many jobs is kept after a burst of cancellations.
const KEPT_JOBS: usize = 512;

pub(crate) trait Job: Send + Sync {
    fn run(&self);

    /// Whether a job that is still queued has nothing left to run or to drop.
    fn is_cancelled(&self) -> bool;

    /// Unwinds with the job's panic, if it has run and panicked.
    fn resume_panic(&self) {}

    /// The name of its closure's type.
    fn code(&self) -> &'static str {
        ""
    }
}

/// What a pool starts a thread for.
#[derive(Clone, Copy, Debug)]
pub enum ThreadRole {
    /// It lasts as long as the pool's owner, and is no job.
    Worker,
    /// It runs a blocking job.
    Job {
        /// The user's line that asked for it, if that is known.
        place: Option<&'static Location<'static>>,
        /// The name of its closure's type, from which a report tells what the job does.
        code: &'static str,
    },
}

thread_local!(static STARTING: Cell<Option<ThreadRole>> = const { Cell::new(None) });

/// The role of the thread that the caller is in the middle of starting, if a pool starts it.
pub fn starting_thread() -> Option<ThreadRole> {
    STARTING.get()
}

/// How a pool's threads are made. By default, as those of the default pool are.
pub trait PoolThreads: Send + Sync {
    /// The most that there may be.
    fn limit(&self) -> usize {
        512
    }

    /// How long one waits for a job before it exits.
    fn keep_alive(&self) -> Duration {
        Duration::from_secs(10)
    }

    /// Names one and sizes its stack.
    fn builder(&self) -> thread::Builder {
        thread::Builder::new().name("runq-blocking".into())
    }

    /// Wraps all the work of one.
    fn run(&self, work: &mut dyn FnMut()) {
        work();
    }
}

/// Threads that start when a job finds none free.
#[allow(missing_debug_implementations)]
pub struct Pool {
    state: Mutex<State>,
    job_queued: Condvar,
    thread_left: Condvar,
    threads: Box<dyn PoolThreads>,
    /// It does not skip while a job is queued or running.
    clock: Option<ManualClock>,
}

#[derive(Default)]
struct State {
    queue: VecDeque<(Arc<dyn Job>, Option<Hold>)>,
    threads: Slab<thread::JoinHandle<()>>,
    /// Those of them that have yet to finish their work.
    working: usize,
    /// Those of them that have yet to return from [`PoolThreads::run`], which may outlast the work.
    alive: usize,
    /// Threads waiting on `job_queued`. Each looks at the queue before it exits.
    idle: usize,
    /// Jobs cancelled since the queue was last cleared of them.
    cancelled: usize,
    is_closed: bool,
}

/// Gives the pool that takes the calling thread's jobs in place of the default one.
pub(crate) static FIND_ENTERED: OnceLock<fn() -> Option<Arc<Pool>>> = OnceLock::new();

impl Pool {
    /// A pool with no threads yet.
    pub fn new(threads: impl PoolThreads + 'static, clock: Option<ManualClock>) -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::default(),
            job_queued: Condvar::new(),
            thread_left: Condvar::new(),
            threads: Box::new(threads),
            clock,
        })
    }

    /// The one that takes the calling thread's jobs.
    pub(crate) fn current() -> Arc<Self> {
        struct Plain;
        impl PoolThreads for Plain {}
        static DEFAULT: LazyLock<Arc<Pool>> = LazyLock::new(|| Pool::new(Plain, None));
        Self::entered().unwrap_or_else(|| DEFAULT.clone())
    }

    /// The one that `FIND_ENTERED` gives, unless it is closed.
    pub(crate) fn entered() -> Option<Arc<Self>> {
        FIND_ENTERED.get()?().filter(|pool| !pool.is_closed())
    }

    pub(crate) fn is_closed(&self) -> bool {
        lock_std(&self.state).is_closed
    }

    /// Queues `job`, unless there is no thread to run it and none can be started.
    pub(crate) fn submit(
        self: &Arc<Self>,
        job: Arc<dyn Job>,
        place: Option<&'static Location<'static>>,
    ) -> io::Result<()> {
        let code = job.code();
        self.submit_as(job, ThreadRole::Job { place, code })
    }

    pub(crate) fn submit_as(
        self: &Arc<Self>,
        job: Arc<dyn Job>,
        role: ThreadRole,
    ) -> io::Result<()> {
        let is_worker = matches!(role, ThreadRole::Worker);
        let clock = self.clock.as_ref().filter(|_| !is_worker);
        let hold = || clock.map(ManualClock::hold);
        let mut state = lock_std(&self.state);
        if state.queue.len() < state.idle {
            self.job_queued.notify_one();
        } else if state.working < self.threads.limit() {
            // A report knows a job by its thread, so a director gives each one its own.
            let keep_alive = match director::has_threads() {
                true => Duration::ZERO,
                false => self.threads.keep_alive(),
            };
            STARTING.set(Some(role));
            let _started = unwind::on_exit(|| STARTING.set(None));
            let (pool, first, key) = (
                self.clone(),
                (job.clone(), hold()),
                state.threads.vacant_key(),
            );
            // Under the lock, so that no other job counts on a thread that then fails to start.
            match self
                .threads
                .builder()
                .spawn(move || pool.serve(first, key, keep_alive))
            {
                Ok(thread) => {
                    state.threads.insert(thread);
                    state.working += 1;
                    state.alive += 1;
                    return Ok(());
                }
                Err(error) if state.working == 0 || is_worker => return Err(error),
                // A busy thread will come to the job.
                Err(_) => {}
            }
        }
        state.queue.push_back((job, hold()));
        Ok(())
    }

    /// Counts a job that was cancelled before it started. Once they may be half of the queue, all
    /// are taken out. The caller must hold no job's lock.
    pub(super) fn note_cancelled(&self) {
        let mut state = lock_std(&self.state);
        state.cancelled += 1;
        if 2 * state.cancelled > state.queue.len() {
            state.cancelled = 0;
            state.queue.retain(|(job, _)| !job.is_cancelled());
            let room = KEPT_JOBS.max(2 * state.queue.len());
            state.queue.shrink_to(room);
        }
    }

    /// Has each thread exit once the queue is empty.
    #[cfg(feature = "runtime")]
    pub fn close(&self) {
        lock_std(&self.state).is_closed = true;
        self.job_queued.notify_all();
    }

    /// Waits for the threads of a closed pool, but for the calling one, up to `limit`.
    #[cfg(feature = "runtime")]
    pub fn join(&self, limit: Duration) {
        let mut state = lock_std(&self.state);
        let is_caller = |it: &thread::JoinHandle<()>| it.thread().id() == thread::current().id();
        let own = state.threads.iter().filter(|(_, it)| is_caller(it)).count();
        let waited = self
            .thread_left
            .wait_timeout_while(state, limit, |it| it.alive > own);
        (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        if state.alive == 0 {
            let mut threads = std::mem::take(&mut state.threads);
            drop(state);
            // So that their thread-locals have been dropped too.
            threads
                .drain()
                .for_each(|thread| unwind::discard(thread.join()));
        }
    }

    fn serve(&self, first: (Arc<dyn Job>, Option<Hold>), key: usize, keep_alive: Duration) {
        let (mut next, mut has_left) = (Some(first), false);
        let mut work = || {
            while let Some((job, _hold)) = next.take().or_else(|| self.next_job(keep_alive)) {
                // Dropping the job may drop a result that nobody waits for, and that may panic.
                unwind::discard(unwind::catch(move || job.run()));
            }
            has_left = true;
        };
        unwind::discard(unwind::catch(|| self.threads.run(&mut work)));
        let mut state = lock_std(&self.state);
        state.working -= usize::from(!has_left);
        state.alive -= 1;
        if !state.is_closed {
            state.threads.try_remove(key);
        }
        self.thread_left.notify_all();
    }

    /// Waits for a job. With `None`, the calling thread has left the pool.
    fn next_job(&self, keep_alive: Duration) -> Option<(Arc<dyn Job>, Option<Hold>)> {
        let mut state = lock_std(&self.state);
        let must_wait = |state: &mut State| state.queue.is_empty() && !state.is_closed;
        if !keep_alive.is_zero() {
            state.idle += 1;
            let waited = self
                .job_queued
                .wait_timeout_while(state, keep_alive, must_wait);
            (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
            state.idle -= 1;
        }
        let job = state.queue.pop_front();
        if job.is_none() {
            state.working -= 1;
            state.queue.shrink_to_fit();
        }
        job
    }
}
