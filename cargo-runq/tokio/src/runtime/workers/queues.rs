//! Each worker's queue, and how a worker with an empty one finds more to do.

use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;
use std::time::Duration;

use runq_exec_core::seam::runtime::Spinner;

use super::driver::Driver;
use super::idle::{Idle, Slept};
use super::pace::Pace;
use super::primitives::deque::{self, Steal};
use super::primitives::{AtomicBool, AtomicCell, CachePadded, PollCount, spin_until};

/// A worker's next task is probably talking to the one that it is polling. It is stolen only if that
/// poll goes on for this long.
const GRACE: Duration = Duration::from_micros(5);
/// After this many polls of next tasks in a row, the queue has its turn.
const LONGEST_RUN: u8 = 7;
/// A worker with nothing else to do leaves this long between two visits to the injector. Taking each
/// task as it comes would slow down the thread that sends them.
const BETWEEN_BATCHES: Duration = Duration::from_micros(3);
/// The most tasks in one steal, which otherwise takes half of a queue.
const MOST_STOLEN: usize = 256;

/// What all the threads can reach.
pub(super) struct Queues<T> {
    pub idle: Idle<T>,
    peers: Box<[CachePadded<Peer<T>>]>,
}

struct Peer<T> {
    queue: deque::Stealer<T>,
    /// The task that it polls next, while what that task was sent is still in the cache.
    next: AtomicCell<Option<T>>,
    /// False only if `next` is empty. Only its worker writes this.
    has_next: AtomicBool,
    /// The polls that it has begun.
    polls: PollCount,
}

/// What belongs to the thread that is one of the workers.
pub(super) struct Worker<T> {
    pub index: usize,
    queue: deque::Worker<T>,
    /// The polls of next tasks since the last from the queue.
    run: u8,
    pub pace: Pace,
    spinner: Spinner,
    /// Where its next steal starts, so that thieves spread out and pass no victim over.
    next_victim: usize,
    /// The polls that each worker had begun at its last [`relieve`](Self::relieve).
    polls_seen: Vec<u64>,
}

impl<T> Queues<T> {
    pub fn new(count: usize, event_interval: u32, driver: Driver) -> (Self, Vec<Worker<T>>) {
        let worker = |index| Worker {
            index,
            queue: deque::Worker::new_fifo(),
            run: 0,
            pace: Pace::new(event_interval),
            spinner: Spinner::default(),
            next_victim: index,
            polls_seen: Vec::new(),
        };
        let peer = |worker: &Worker<T>| {
            CachePadded::new(Peer {
                queue: worker.queue.stealer(),
                next: AtomicCell::new(None),
                has_next: AtomicBool::new(false),
                polls: PollCount::new(0),
            })
        };
        let workers = Vec::from_iter((0..count).map(worker));
        let (idle, peers) = (Idle::new(count, driver), workers.iter().map(peer).collect());
        (Self { idle, peers }, workers)
    }

    /// Empties every queue, for a shutdown. It takes one task at a time, as a destructor may wait for
    /// another thread to drop the next.
    pub fn drain(&self, mut take: impl FnMut(T)) {
        std::iter::from_fn(|| self.idle.pop_injected()).for_each(&mut take);
        for peer in &self.peers {
            peer.next.take().into_iter().for_each(&mut take);
            std::iter::from_fn(|| retry(|| peer.queue.steal())).for_each(&mut take);
        }
    }

    fn polls(&self) -> u64 {
        self.peers.iter().map(|it| it.polls.load(Relaxed)).sum()
    }
}

impl<T> Worker<T> {
    #[inline]
    fn peer<'a>(&self, queues: &'a Queues<T>) -> &'a Peer<T> {
        &queues.peers[self.index]
    }

    /// Adds a task that has been woken. The first that a poll wakes is polled next.
    #[inline]
    pub fn push_woken(&mut self, task: T, queues: &Queues<T>) {
        let peer = self.peer(queues);
        if peer.has_next.load(Relaxed) {
            self.queue.push(task);
        } else {
            peer.next.store(Some(task));
            peer.has_next.store(true, Relaxed);
        }
        self.offer(queues);
    }

    /// Adds a task behind all the others.
    #[inline]
    pub fn push_last(&mut self, task: T, queues: &Queues<T>) {
        if self.queue.is_empty() {
            return self.push_woken(task, queues);
        }
        self.queue.push(task);
        self.offer(queues);
    }

    /// Like `push_last`, but the worker looks at timers and sockets before it comes to the task.
    #[inline]
    pub fn push_yielded(&mut self, task: T, queues: &Queues<T>) {
        self.pace.look_within(self.len(queues));
        self.push_last(task, queues);
    }

    /// The task to poll now.
    #[inline]
    pub fn pop(&mut self, queues: &Queues<T>) -> Option<T> {
        let peer = self.peer(queues);
        let task = self.pop_next(peer).or_else(|| {
            self.run = 0;
            self.queue.pop()
        })?;
        peer.polls.store(peer.polls.load(Relaxed) + 1, Relaxed);
        self.pace.count_poll();
        Some(task)
    }

    #[inline]
    fn pop_next(&mut self, peer: &Peer<T>) -> Option<T> {
        if !peer.has_next.load(Relaxed) {
            return None;
        }
        peer.has_next.store(false, Relaxed);
        let task = peer.next.take()?;
        if self.run < LONGEST_RUN {
            self.run += 1;
        } else if !self.queue.is_empty() {
            self.queue.push(task);
            return None;
        }
        Some(task)
    }

    #[inline]
    fn len(&self, queues: &Queues<T>) -> usize {
        self.queue.len() + usize::from(self.peer(queues).has_next.load(Relaxed))
    }

    #[inline]
    fn has_backlog(&self, queues: &Queues<T>) -> bool {
        self.pace.is_backlog(self.len(queues))
    }

    /// Takes its share of the injector. False if that is empty.
    pub fn take_injected(&mut self, queues: &Queues<T>) -> bool {
        let has_any = queues.idle.has_injected();
        if has_any {
            queues.idle.take_injected(|task| self.queue.push(task));
            self.offer(queues);
        }
        has_any
    }

    /// Takes tasks from the injector or from another worker. False if there are none to take.
    pub fn find_tasks(&mut self, queues: &Queues<T>) -> bool {
        if queues.idle.has_injected() {
            spin_until(
                BETWEEN_BATCHES.saturating_sub(self.pace.since_measured()),
                || false,
            );
        }
        self.pace.measure();
        if self.take_injected(queues) {
            return true;
        }
        let has_stolen = self.steal(queues);
        if has_stolen {
            self.offer(queues);
        }
        has_stolen
    }

    fn steal(&mut self, queues: &Queues<T>) -> bool {
        self.pace.note_steal();
        self.next_victim = (self.next_victim + 1) % queues.peers.len();
        let (before, after) = queues.peers.split_at(self.next_victim);
        let mut victims = after.iter().chain(before);
        victims.clone().any(|it| self.steal_half(it))
            || victims.any(|it| it.is_stuck_before_next() && self.steal_next(it))
    }

    /// Steals although it has tasks of its own, which may never run out. The victim is a worker that
    /// has begun no poll since the last call, or that has far more tasks.
    pub fn relieve(&mut self, queues: &Queues<T>) {
        self.pace.note_steal();
        self.polls_seen.resize(queues.peers.len(), 0);
        for (index, peer) in queues.peers.iter().enumerate() {
            let polls = peer.polls.load(Relaxed);
            let is_stuck = std::mem::replace(&mut self.polls_seen[index], polls) == polls;
            if index != self.index && (is_stuck || peer.queue.len() > 2 * self.len(queues)) {
                let _ = self.steal_half(peer) || is_stuck && self.steal_next(peer);
            }
        }
    }

    fn steal_half(&self, victim: &Peer<T>) -> bool {
        let steal = || (victim.queue).steal_batch_with_limit(&self.queue, MOST_STOLEN);
        !victim.queue.is_empty() && retry(steal).is_some()
    }

    fn steal_next(&self, victim: &Peer<T>) -> bool {
        let task = victim.next.take();
        task.map(|task| self.queue.push(task)).is_some()
    }

    /// Wakes a worker to steal from this one, if that is worth it.
    #[inline]
    fn offer(&self, queues: &Queues<T>) {
        if queues.idle.needs_help(|| self.has_backlog(queues)) {
            queues.idle.ask_for_help();
        }
    }

    /// Sleeps until it has tasks, or wakers to run in `woken`, or the runtime is closed.
    pub fn wait_for_work(&mut self, queues: &Queues<T>, woken: &mut Vec<Waker>) {
        let idle = &queues.idle;
        if self.len(queues) > 0 {
            // A hook that always makes work must not starve timers and sockets.
            return idle.driver.look(woken);
        }
        idle.start_search();
        if !self.spinner.spin_until(|| None, || idle.has_injected()) {
            let mut slept = Slept::Called;
            loop {
                slept = idle.sleep(self.index, slept, || queues.polls(), woken);
                let is_injected = idle.has_injected();
                if is_injected || idle.is_closed() || !woken.is_empty() || self.steal(queues) {
                    self.spinner
                        .expect_post(is_injected && slept == Slept::Called);
                    break;
                }
            }
        }
        idle.end_search(|task| self.queue.push(task), || self.has_backlog(queues));
        self.pace.resume();
    }
}

impl<T> Peer<T> {
    /// Whether it has a next task, and does not come to that soon.
    fn is_stuck_before_next(&self) -> bool {
        let polls = self.polls.load(Relaxed);
        self.has_next.load(Relaxed) && !spin_until(GRACE, || self.polls.load(Relaxed) != polls)
    }
}

/// `None` if the queue is empty.
fn retry<T>(steal: impl FnMut() -> Steal<T>) -> Option<T> {
    let outcome = std::iter::repeat_with(steal).find(|it| !it.is_retry());
    outcome.and_then(Steal::success)
}
