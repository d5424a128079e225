//! Each worker's queue, and how a worker with an empty one finds more to do.

use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;
use std::time::Duration;

use runq_exec::__internal::Spinner;

use super::idle::{Idle, Padded, Slept};
use super::pace::Pace;
use super::primitives::deque::{self, Steal};
use super::primitives::{AtomicU64, Driver, spin_until};

/// A worker's only queued task is probably talking to the one that it is polling. It is left there
/// unless that poll goes on for this long.
const GRACE: Duration = Duration::from_micros(5);
/// The most tasks in one steal, which otherwise takes half of a queue.
const MOST_STOLEN: usize = 256;

/// What all the threads can reach.
pub(super) struct Queues<T> {
    pub idle: Idle<T>,
    peers: Box<[Peer<T>]>,
}

struct Peer<T> {
    queue: deque::Stealer<T>,
    /// The polls that it has begun.
    polls: Padded<AtomicU64>,
}

/// What belongs to the thread that is one of the workers.
pub(super) struct Worker<T> {
    pub index: usize,
    queue: deque::Worker<T>,
    pub pace: Pace,
    spinner: Spinner,
    /// Where its next steal starts, so that thieves spread out and pass no victim over.
    next_victim: usize,
}

impl<T> Queues<T> {
    pub fn new(count: usize, driver: Driver) -> (Self, Vec<Worker<T>>) {
        let worker = |index| Worker {
            index,
            queue: deque::Worker::new_fifo(),
            pace: Pace::new(),
            spinner: Spinner::default(),
            next_victim: index,
        };
        let peer = |worker: &Worker<T>| Peer {
            queue: worker.queue.stealer(),
            polls: Padded(AtomicU64::new(0)),
        };
        let workers = Vec::from_iter((0..count).map(worker));
        let (idle, peers) = (Idle::new(count, driver), workers.iter().map(peer).collect());
        (Self { idle, peers }, workers)
    }

    /// Empties every queue, for a shutdown.
    pub fn drain(&self, mut take: impl FnMut(T)) {
        while self.idle.injected() > 0 {
            let mut batch = Vec::new();
            self.idle.take_injected(|task| batch.push(task));
            batch.into_iter().for_each(&mut take);
        }
        for peer in &self.peers {
            std::iter::from_fn(|| retry(|| peer.queue.steal())).for_each(&mut take);
        }
    }

    fn polls(&self) -> u64 {
        self.peers.iter().map(|it| it.polls.0.load(Relaxed)).sum()
    }
}

impl<T> Worker<T> {
    #[inline]
    pub fn push(&mut self, task: T, queues: &Queues<T>) {
        self.queue.push(task);
        self.offer(queues);
    }

    /// Like `push`, but the worker looks at timers and sockets before it comes to the task.
    #[inline]
    pub fn push_yielded(&mut self, task: T, queues: &Queues<T>) {
        self.pace.look_within(self.queue.len());
        self.push(task, queues);
    }

    /// The task to poll now.
    #[inline]
    pub fn pop(&mut self, queues: &Queues<T>) -> Option<T> {
        let task = self.queue.pop()?;
        let polls = &queues.peers[self.index].polls.0;
        polls.store(polls.load(Relaxed) + 1, Relaxed);
        self.pace.count_poll();
        Some(task)
    }

    #[inline]
    fn has_backlog(&self) -> bool {
        self.pace.is_backlog(self.queue.len())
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

    /// Takes tasks from another worker. False if none has any to spare.
    pub fn steal(&mut self, queues: &Queues<T>) -> bool {
        self.next_victim = (self.next_victim + 1) % queues.peers.len();
        let (before, after) = queues.peers.split_at(self.next_victim);
        let steal_from = |victim: &Peer<T>| {
            let steal = || (victim.queue).steal_batch_with_limit(&self.queue, MOST_STOLEN);
            victim.can_spare_any() && retry(steal).is_some()
        };
        after.iter().chain(before).any(steal_from)
    }

    /// Wakes a worker to steal from this one, if that is worth it.
    #[inline]
    pub fn offer(&self, queues: &Queues<T>) {
        if queues.idle.needs_help(|| self.has_backlog()) {
            queues.idle.ask_for_help();
        }
    }

    /// Sleeps until it has tasks, or wakers to run in `woken`, or the runtime is closed.
    pub fn wait_for_work(&mut self, queues: &Queues<T>, woken: &mut Vec<Waker>) {
        let idle = &queues.idle;
        if !self.queue.is_empty() {
            // A hook that always makes work must not starve timers and sockets.
            return idle.driver.look(woken);
        }
        idle.start_search();
        if !self.spinner.spin_until(|| None, || idle.has_injected()) {
            loop {
                let slept = idle.sleep(self.index, || queues.polls(), woken);
                let is_injected = idle.has_injected();
                if is_injected || idle.is_closed() || !woken.is_empty() || self.steal(queues) {
                    self.spinner
                        .expect_post(is_injected && slept == Slept::Called);
                    break;
                }
            }
        }
        idle.end_search(|task| self.queue.push(task), || self.has_backlog());
        self.pace.resume();
    }
}

impl<T> Peer<T> {
    fn can_spare_any(&self) -> bool {
        match self.queue.len() {
            0 => false,
            1 => {
                let polls = self.polls.0.load(Relaxed);
                !spin_until(GRACE, || self.polls.0.load(Relaxed) != polls)
            }
            _ => true,
        }
    }
}

/// `None` if the queue is empty.
fn retry<T>(steal: impl FnMut() -> Steal<T>) -> Option<T> {
    let outcome = std::iter::repeat_with(steal).find(|it| !it.is_retry());
    outcome.and_then(Steal::success)
}
