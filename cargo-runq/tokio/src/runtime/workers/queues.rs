//! Each worker's queue, and how a worker with an empty one finds more to do.

use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;
use std::time::Duration;

use runq_exec_core::seam::runtime::Spinner;

use super::driver::Driver;
use super::idle::{Idle, Unparked};
use super::primitives::deque::{self, Steal};
use super::primitives::{AtomicBool, AtomicCell, CachePadded, PollCount, spin_until};
use super::stats::Stats;

/// A worker's next task is probably talking to the one that it is polling. So it is stolen only if
/// that poll goes on for this long.
const STEAL_NEXT_AFTER: Duration = Duration::from_micros(5);
/// After this many polls from the `next` slot in a row, the queue has its turn.
const MOST_NEXT_POLLS: u8 = 7;
/// A worker with nothing else to do waits this long between two batches from the injector. Taking
/// each task as it comes would slow down the thread that sends them.
const BETWEEN_BATCHES: Duration = Duration::from_micros(3);
/// The most tasks in one steal, which otherwise takes half of a queue.
const MOST_STOLEN: usize = 256;

/// What all the threads can reach.
pub(super) struct Queues<T> {
    pub idle: Idle<T>,
    remotes: Box<[CachePadded<Remote<T>>]>,
}

/// The part of a worker that the others can reach.
struct Remote<T> {
    queue: deque::Stealer<T>,
    /// The task that it polls next, while what that task was sent is still in the cache. It is like
    /// tokio's LIFO slot, but a later task does not push an earlier one out.
    next: AtomicCell<Option<T>>,
    /// False only if `next` is empty. Only its worker writes this.
    has_next: AtomicBool,
    /// The polls that it has begun.
    polls: PollCount,
}

/// The part of a worker that only its thread uses. `block_in_place` passes it to another thread.
pub(super) struct Worker<T> {
    pub index: usize,
    queue: deque::Worker<T>,
    /// The polls from the `next` slot since the last from the queue.
    next_polls: u8,
    pub stats: Stats,
    spinner: Spinner,
    /// Where its next steal starts, so that thieves spread out and pass no victim over.
    next_victim: usize,
    /// The polls that each worker had begun at its last [`rebalance`](Self::rebalance).
    polls_seen: Vec<u64>,
}

impl<T> Queues<T> {
    pub fn new(count: usize, event_interval: u32, driver: Driver) -> (Self, Vec<Worker<T>>) {
        let worker = |index| Worker {
            index,
            queue: deque::Worker::new_fifo(),
            next_polls: 0,
            stats: Stats::new(event_interval),
            spinner: Spinner::default(),
            next_victim: index,
            polls_seen: Vec::new(),
        };
        let remote = |worker: &Worker<T>| {
            CachePadded::new(Remote {
                queue: worker.queue.stealer(),
                next: AtomicCell::new(None),
                has_next: AtomicBool::new(false),
                polls: PollCount::new(0),
            })
        };
        let workers = Vec::from_iter((0..count).map(worker));
        let (idle, remotes) = (
            Idle::new(count, driver),
            workers.iter().map(remote).collect(),
        );
        (Self { idle, remotes }, workers)
    }

    /// Empties every queue, for a shutdown. It takes one task at a time, as a destructor may wait for
    /// another thread to drop the next.
    pub fn drain(&self, mut take: impl FnMut(T)) {
        std::iter::from_fn(|| self.idle.pop_injected()).for_each(&mut take);
        for remote in &self.remotes {
            remote.next.take().into_iter().for_each(&mut take);
            std::iter::from_fn(|| retry(|| remote.queue.steal())).for_each(&mut take);
        }
    }
}

impl<T> Worker<T> {
    #[inline]
    fn remote<'a>(&self, queues: &'a Queues<T>) -> &'a Remote<T> {
        &queues.remotes[self.index]
    }

    /// Adds a task that has been woken. The first that a poll wakes is polled next.
    #[inline]
    pub fn push_woken(&mut self, task: T, queues: &Queues<T>) {
        let remote = self.remote(queues);
        if remote.has_next.load(Relaxed) {
            self.queue.push(task);
        } else {
            remote.next.store(Some(task));
            remote.has_next.store(true, Relaxed);
        }
        self.notify_if_needed(queues);
    }

    /// Adds a task behind all the others.
    #[inline]
    pub fn push_last(&mut self, task: T, queues: &Queues<T>) {
        if self.queue.is_empty() {
            return self.push_woken(task, queues);
        }
        self.queue.push(task);
        self.notify_if_needed(queues);
    }

    /// Like `push_last`, but the worker polls the driver before it comes to the task.
    #[inline]
    pub fn push_yielded(&mut self, task: T, queues: &Queues<T>) {
        self.stats.poll_driver_within(self.len(queues));
        self.push_last(task, queues);
    }

    /// The task to poll now.
    #[inline]
    pub fn pop(&mut self, queues: &Queues<T>) -> Option<T> {
        let remote = self.remote(queues);
        let task = self.pop_next(remote).or_else(|| {
            self.next_polls = 0;
            self.queue.pop()
        })?;
        remote.polls.store(remote.polls.load(Relaxed) + 1, Relaxed);
        self.stats.count_poll();
        Some(task)
    }

    #[inline]
    fn pop_next(&mut self, remote: &Remote<T>) -> Option<T> {
        if !remote.has_next.load(Relaxed) {
            return None;
        }
        remote.has_next.store(false, Relaxed);
        let task = remote.next.take()?;
        if self.next_polls < MOST_NEXT_POLLS {
            self.next_polls += 1;
        } else if !self.queue.is_empty() {
            self.queue.push(task);
            return None;
        }
        Some(task)
    }

    #[inline]
    fn len(&self, queues: &Queues<T>) -> usize {
        self.queue.len() + usize::from(self.remote(queues).has_next.load(Relaxed))
    }

    #[inline]
    fn has_backlog(&self, queues: &Queues<T>) -> bool {
        self.len(queues) >= self.stats.backlog
    }

    /// Takes its share of the injector. False if that is empty.
    pub fn take_injected(&mut self, queues: &Queues<T>) -> bool {
        let has_any = queues.idle.has_injected();
        if has_any {
            queues.idle.take_injected(|task| self.queue.push(task));
            self.notify_if_needed(queues);
        }
        has_any
    }

    /// Takes tasks from the injector or from another worker. False if there are none to take.
    pub fn find_tasks(&mut self, queues: &Queues<T>) -> bool {
        if queues.idle.has_injected() {
            let rest = BETWEEN_BATCHES.saturating_sub(self.stats.since_measured());
            spin_until(rest, || false);
        }
        self.stats.measure();
        if self.take_injected(queues) {
            return true;
        }
        let has_stolen = self.steal(queues);
        if has_stolen {
            self.notify_if_needed(queues);
        }
        has_stolen
    }

    fn steal(&mut self, queues: &Queues<T>) -> bool {
        self.stats.note_steal();
        self.next_victim = (self.next_victim + 1) % queues.remotes.len();
        let (before, after) = queues.remotes.split_at(self.next_victim);
        let mut victims = after.iter().chain(before);
        victims.clone().any(|it| self.steal_half(it))
            || victims.any(|it| it.is_stuck_before_next() && self.steal_next(it))
    }

    /// Steals although it has tasks of its own, which may never run out. The victim is a worker that
    /// has begun no poll since the last call, or that has far more tasks.
    pub fn rebalance(&mut self, queues: &Queues<T>) {
        self.stats.note_steal();
        self.polls_seen.resize(queues.remotes.len(), 0);
        for (index, remote) in queues.remotes.iter().enumerate() {
            let polls = remote.polls.load(Relaxed);
            let is_stuck = std::mem::replace(&mut self.polls_seen[index], polls) == polls;
            if index != self.index && (is_stuck || remote.queue.len() > 2 * self.len(queues)) {
                let _ = self.steal_half(remote) || is_stuck && self.steal_next(remote);
            }
        }
    }

    fn steal_half(&self, victim: &Remote<T>) -> bool {
        let steal = || (victim.queue).steal_batch_with_limit(&self.queue, MOST_STOLEN);
        !victim.queue.is_empty() && retry(steal).is_some()
    }

    fn steal_next(&self, victim: &Remote<T>) -> bool {
        let task = victim.next.take();
        task.map(|task| self.queue.push(task)).is_some()
    }

    /// Notifies a worker to steal from this one, if that is worth it.
    #[inline]
    fn notify_if_needed(&self, queues: &Queues<T>) {
        if queues.idle.should_notify(|| self.has_backlog(queues)) {
            queues.idle.notify();
        }
    }

    /// Parks until it has tasks, or wakers to run in `woken`, or the runtime is closed.
    pub fn park(&mut self, queues: &Queues<T>, woken: &mut Vec<Waker>) {
        let idle = &queues.idle;
        if self.len(queues) > 0 {
            // A hook that always makes work must not starve timers and sockets.
            return idle.driver.poll(woken);
        }
        idle.start_search();
        if !self.spinner.spin_until(|| None, || idle.has_injected()) {
            let polls = || queues.remotes.iter().map(|it| it.polls.load(Relaxed)).sum();
            let mut unparked = Unparked::Notified;
            loop {
                unparked = idle.park(self.index, unparked, polls, woken);
                let is_injected = idle.has_injected();
                if is_injected || idle.is_closed() || !woken.is_empty() || self.steal(queues) {
                    self.spinner
                        .expect_post(is_injected && unparked == Unparked::Notified);
                    break;
                }
            }
        }
        idle.end_search(|task| self.queue.push(task), || self.has_backlog(queues));
        self.stats.resume();
    }
}

impl<T> Remote<T> {
    /// Whether it has a next task, and begins no poll within `STEAL_NEXT_AFTER`.
    fn is_stuck_before_next(&self) -> bool {
        let polls = self.polls.load(Relaxed);
        self.has_next.load(Relaxed)
            && !spin_until(STEAL_NEXT_AFTER, || self.polls.load(Relaxed) != polls)
    }
}

/// `None` if the queue is empty.
fn retry<T>(steal: impl FnMut() -> Steal<T>) -> Option<T> {
    let outcome = std::iter::repeat_with(steal).find(|it| !it.is_retry());
    outcome.and_then(Steal::success)
}
