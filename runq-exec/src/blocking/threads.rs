//! The process's pool of threads for blocking jobs.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{io, thread};

use crate::unwind;

const MAX_THREADS: usize = 512;
const KEEP_ALIVE: Duration = Duration::from_secs(10);

pub(super) trait Job: Send + Sync {
    fn run(&self);

    /// Whether a job that is still queued has nothing left to run or to drop.
    fn is_cancelled(&self) -> bool;

    /// Unwinds with the job's panic, if it has run and panicked.
    fn resume_panic(&self);
}

struct Pool {
    queue: VecDeque<Arc<dyn Job>>,
    threads: usize,
    /// Threads waiting on `JOB_QUEUED`. Each looks at the queue before it exits.
    idle: usize,
    /// Jobs cancelled since the queue was last cleared of them.
    cancelled: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool {
    queue: VecDeque::new(),
    threads: 0,
    idle: 0,
    cancelled: 0,
});
static JOB_QUEUED: Condvar = Condvar::new();

fn lock() -> MutexGuard<'static, Pool> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Queues `job`, unless there is no thread to run it and none can be started.
pub(super) fn submit(job: Arc<dyn Job>) -> io::Result<()> {
    let mut pool = lock();
    if pool.queue.len() < pool.idle {
        JOB_QUEUED.notify_one();
    } else if pool.threads < MAX_THREADS {
        // Under the lock, so that no other job counts on a thread that then fails to start.
        let builder = thread::Builder::new().name("runq-blocking".into());
        match builder.spawn(serve) {
            Ok(_detached) => pool.threads += 1,
            Err(error) if pool.threads == 0 => return Err(error),
            // A busy thread will come to the job.
            Err(_) => {}
        }
    }
    pool.queue.push_back(job);
    Ok(())
}

/// Counts a job that was cancelled before it started. Once they may be half of the queue, all are
/// taken out. The caller must hold no job's lock.
pub(super) fn note_cancelled() {
    let mut pool = lock();
    pool.cancelled += 1;
    if 2 * pool.cancelled > pool.queue.len() {
        pool.cancelled = 0;
        pool.queue.retain(|job| !job.is_cancelled());
        let room = MAX_THREADS.max(2 * pool.queue.len());
        pool.queue.shrink_to(room);
    }
}

fn serve() {
    while let Some(job) = next_job() {
        // Dropping the job may drop a result that nobody waits for, and that may panic.
        unwind::discard(unwind::catch(move || job.run()));
    }
}

/// Waits for a job. With `None`, the calling thread has left the pool.
fn next_job() -> Option<Arc<dyn Job>> {
    let mut pool = lock();
    pool.idle += 1;
    (pool, _) = JOB_QUEUED
        .wait_timeout_while(pool, KEEP_ALIVE, |pool| pool.queue.is_empty())
        .unwrap_or_else(PoisonError::into_inner);
    pool.idle -= 1;
    let job = pool.queue.pop_front();
    if job.is_none() {
        pool.threads -= 1;
        pool.queue.shrink_to_fit();
    }
    job
}
