//! The run loop. Every way of running strips, by hand or by an executor, is a series of bursts.

use std::cell::RefMut;
use std::mem;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use super::cell::{Ended, Polled, Task};
use super::forest::{Forest, QueueId};
use super::inspect::Leaf;
use super::local::Local;
use super::node::{End, Policy};
use super::slots::{Marks, State};
use super::turn::{Charge, nanos};
use super::waker;
use super::word::{Key, Word};
use crate::unwind::FirstPanic;

/// Polls the future of a `block_on`.
pub(crate) type MainFuture<'a> = dyn FnMut(&mut Context<'_>) -> Poll<()> + 'a;

/// A request to run strips: the next one, and those behind it in its queue for as long as no
/// turn ends and nothing else changes which strip is next.
#[derive(Default)]
pub(crate) struct Burst<'a, 'main> {
    /// The most strips to run; at least one.
    pub limit: u32,
    pub main: Option<&'a mut MainFuture<'main>>,
    /// Whether an executor is running the queue, so that `spawn` follows the running strip.
    pub hosted: bool,
    /// A ready strip to run out of turn, alone.
    pub target: Option<Key>,
    /// Puts returned strips at the back, even on an exclusive queue.
    pub round_robin: bool,
    /// Asks for a single strip, measured.
    pub probe: Option<&'a mut Probe>,
}

/// The measurement of one step.
#[derive(Default)]
pub(crate) struct Probe {
    /// What the step is taken to cost, in place of the time that it really takes.
    pub fixed_cost: Option<Duration>,
    pub leaf: Option<Leaf>,
    pub cost: Duration,
}

/// What became of a strip after its step.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub(crate) enum Outcome {
    #[default]
    Blocked,
    /// It is ready again.
    Yielded,
    /// It is ready again, having run out of budget.
    Spent,
    Ended,
}

/// What a burst did. The caller must resume `panic`.
#[derive(Default)]
#[must_use]
pub(crate) struct Progress {
    pub polls: u32,
    /// Of the last strip that ran.
    pub outcome: Outcome,
    pub ran_thunk: bool,
    pub main_ended: bool,
    /// Whether the strip taken from the top queue has ended its step; a turn takes many bursts.
    pub step_ended: bool,
    /// Whether killed strips were dropped, which may have made others ready.
    pub buried: bool,
    pub panic: FirstPanic,
}

impl Local {
    /// Runs one burst from `top`. Panics are caught and reported, so the forest is always whole.
    pub fn run(&self, top: QueueId, mut burst: Burst<'_, '_>) -> Progress {
        let mut progress = Progress::default();
        let mut forest = self.forest.borrow_mut();
        if burst.target.is_none() {
            forest = self.bury_doomed(forest, top, &mut progress);
        }
        if forest.queues[top].is_empty() || progress.panic.is_some() {
            return progress;
        }

        let cursor = match burst.target {
            None => forest.descend(top),
            Some(key) => forest.descend_to(top, key),
        };
        forest.interrupt = false;
        let mut limit = burst.limit.min(cursor.allowance);
        let mut stopwatch = None;
        if cursor.timed || burst.probe.is_some() {
            limit = 1;
            stopwatch = Some(Stopwatch::start(&forest, cursor.queue, burst.probe.take()));
        }

        let outer = (
            self.running.get(),
            self.yielded.get(),
            self.spent.get(),
            self.serving.get(),
        );
        if burst.hosted {
            self.serving.set(Some(cursor.queue));
        }
        forest = self.run_front(forest, cursor.queue, limit, &mut burst, &mut progress);
        self.running.set(outer.0);
        self.yielded.set(outer.1);
        self.spent.set(outer.2);
        self.serving.set(outer.3);

        let nanos = stopwatch.map_or(0, Stopwatch::stop);
        let charge = Charge {
            polls: progress.polls,
            steps: progress.polls,
            nanos,
        };
        progress.step_ended = forest.ascend(top, cursor.queue, charge);
        // This burst may be inside a poll of another, whose interrupt it has cleared.
        forest.interrupt = true;
        forest = self.bury_doomed(forest, top, &mut progress);
        if !forest.alerts.is_empty() {
            drop(forest);
            progress.panic.guard(|| self.send_alerts());
        }
        progress
    }

    /// Runs up to `limit` strips from the front of `queue`, stopping at a turn.
    #[inline(always)]
    fn run_front<'a>(
        &'a self,
        mut forest: RefMut<'a, Forest>,
        queue: QueueId,
        limit: u32,
        burst: &mut Burst<'_, '_>,
        progress: &mut Progress,
    ) -> RefMut<'a, Forest> {
        let owner = self.owner.get();
        let put_back = if burst.round_robin {
            End::Back
        } else {
            forest.queues[queue].put_back_end()
        };
        let mut left = limit;
        loop {
            let Forest { slots, queues, .. } = &mut *forest;
            let ready = &mut queues[queue].ready;
            let key = ready.head;
            let Some(slot) = slots.get_mut(key).filter(|slot| slot.state != State::Turn) else {
                break;
            };
            ready.pop_front(slot);
            (slot.state, slot.marks) = (State::Running, Marks::NONE);
            let word = Word::new(owner, slot.generation, key);
            let task = slot.task.take();
            drop(forest);

            self.running.set(word);
            self.yielded.set(false);
            self.spent.set(0);
            let waker = waker::for_word(word);
            let mut cx = Context::from_waker(&waker);
            forest = match task.map(|task| task.poll(&mut cx)) {
                Some(Polled::Pending(task)) => self.suspend(queue, key, task, put_back, progress),
                Some(Polled::Ended(ended)) => self.finish(queue, key, ended, progress),
                None => {
                    self.step_guest(queue, key, put_back, &mut cx, burst, progress);
                    self.forest.borrow_mut()
                }
            };
            left -= 1;
            if left == 0 || forest.interrupt {
                break;
            }
        }
        progress.polls = limit - left;
        forest
    }

    /// Files a task whose poll was pending.
    #[inline(always)]
    fn suspend(
        &self,
        queue: QueueId,
        key: Key,
        task: Task,
        put_back: End,
        progress: &mut Progress,
    ) -> RefMut<'_, Forest> {
        let mut forest = self.forest.borrow_mut();
        let slot = &mut forest.slots[key];
        let marks = slot.marks.with_yield(self.yielded.get());
        if marks.any_of(Marks::KILLED) {
            drop(forest);
            return self.finish(queue, key, task.cancel(), progress);
        }
        // The slot is empty. Assigning would test that again, to drop what is there.
        mem::forget(slot.task.replace(task));
        progress.outcome = forest.file_pending(queue, key, marks, put_back);
        forest
    }

    #[inline(never)]
    fn finish(
        &self,
        queue: QueueId,
        key: Key,
        ended: Ended,
        progress: &mut Progress,
    ) -> RefMut<'_, Forest> {
        self.publish(queue, ended, &mut progress.panic);
        progress.outcome = Outcome::Ended;
        let mut forest = self.forest.borrow_mut();
        forest.dismiss(queue, key);
        forest
    }

    #[inline(always)]
    fn bury_doomed<'a>(
        &'a self,
        mut forest: RefMut<'a, Forest>,
        root: QueueId,
        progress: &mut Progress,
    ) -> RefMut<'a, Forest> {
        while !forest.queues[root].doomed.is_empty() {
            let victims = mem::take(&mut forest.queues[root].doomed);
            drop(forest);
            progress.panic.absorb(self.bury(victims));
            progress.buried = true;
            forest = self.forest.borrow_mut();
        }
        forest
    }
}

impl Forest {
    /// Blocks or requeues a future whose poll was pending, by the wakes that came during it.
    #[inline(always)]
    pub fn file_pending(
        &mut self,
        queue: QueueId,
        key: Key,
        marks: Marks,
        put_back: End,
    ) -> Outcome {
        if marks == Marks::YIELDED && put_back == End::Back {
            self.enqueue(queue, key, End::Back);
            Outcome::Yielded
        } else if marks.any_of(Marks::YIELDED | Marks::WOKEN | Marks::SPENT) {
            self.requeue(queue, key, marks, put_back)
        } else {
            self.slots[key].state = State::Blocked;
            Outcome::Blocked
        }
    }

    #[inline(never)]
    fn requeue(&mut self, queue: QueueId, key: Key, marks: Marks, put_back: End) -> Outcome {
        debug_assert!(
            self.queues[queue].policy != Policy::Void,
            "closing kills what is running"
        );
        let spent = marks.any_of(Marks::SPENT);
        let yielded = marks.any_of(Marks::YIELDED) && !spent;
        self.enqueue(queue, key, if yielded { put_back } else { End::Back });
        if spent {
            Outcome::Spent
        } else {
            Outcome::Yielded
        }
    }
}

enum Stopwatch<'a> {
    Real(Instant, Option<&'a mut Probe>),
    Fixed(Duration),
}

impl<'a> Stopwatch<'a> {
    #[inline(never)]
    fn start(forest: &Forest, queue: QueueId, mut probe: Option<&'a mut Probe>) -> Self {
        if let Some(probe) = &mut probe {
            probe.leaf = Some(forest.leaf(forest.queues[queue].ready.head));
            if let Some(cost) = probe.fixed_cost {
                probe.cost = cost;
                return Self::Fixed(cost);
            }
        }
        Self::Real(Instant::now(), probe)
    }

    #[inline(never)]
    fn stop(self) -> i64 {
        nanos(match self {
            Self::Fixed(cost) => cost,
            Self::Real(start, None) => start.elapsed(),
            Self::Real(start, Some(probe)) => {
                probe.cost = start.elapsed();
                probe.cost
            }
        })
    }
}
