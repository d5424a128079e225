//! The run loop. Every way of running strips, by hand or by an executor, is a series of bursts.

use std::cell::RefMut;
use std::mem::{self, ManuallyDrop};
use std::num::NonZeroU32;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use super::cell::{Ended, Polled, Task};
use super::forest::{Forest, QueueId};
use super::inspect::Leaf;
use super::local::Local;
use super::node::{End, Policy};
use super::slots::{Marks, ReadyList, Slot, State};
use super::turn::{Charge, nanos};
use super::word::{Key, Owner, Word};
use crate::unwind::FirstPanic;

/// Polls the future of a `block_on`.
pub(crate) type MainFuture<'a> = dyn FnMut(&mut Context<'_>) -> Poll<()> + 'a;

/// A request to run strips: the next one, and those behind it in its queue for as long as
/// neither the end of a turn nor anything else changes which strip is next.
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
    /// What a burst of one strip is taken to cost, in place of the time that it really takes.
    pub assumed_nanos: Option<NonZeroU32>,
}

/// The measurement of one step.
#[derive(Default)]
pub(crate) struct Probe {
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
    /// What became of the strip, if the burst was limited to one.
    pub outcome: Outcome,
    pub ran_thunk: bool,
    pub main_ended: bool,
    /// Whether the strip taken from the top queue has ended its step; a turn takes many bursts.
    pub step_ended: bool,
    /// Whether killed strips were dropped, which may have made others ready.
    pub buried: bool,
    pub panic: FirstPanic,
}

/// Why `run_tasks` returned.
enum Stop {
    Over,
    /// The running task's poll was pending, and it is back in its slot.
    Pending,
    /// The running strip is not a task, and has yet to take its step.
    Guest,
}

impl Burst<'_, '_> {
    pub(super) fn put_back_end(&self, forest: &Forest, queue: QueueId) -> End {
        if self.round_robin {
            End::Back
        } else {
            forest.queues[queue].put_back_end()
        }
    }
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
        let mut limit = forest.grant(&cursor, burst.limit);
        let mut stopwatch = None;
        if (cursor.timed && burst.assumed_nanos.is_none()) || burst.probe.is_some() {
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
        drop(forest);
        self.run_front(cursor.queue, limit, &mut burst, &mut progress);
        forest = self.forest.borrow_mut();
        self.running.set(outer.0);
        self.yielded.set(outer.1);
        self.spent.set(outer.2);
        self.serving.set(outer.3);

        let assumed = burst.assumed_nanos.map_or(0, NonZeroU32::get);
        let nanos = stopwatch.map_or(assumed.into(), Stopwatch::stop);
        let charge = Charge {
            polls: progress.polls,
            steps: progress.polls,
            nanos,
            ends_turns: burst.round_robin,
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
    fn run_front(
        &self,
        queue: QueueId,
        limit: u32,
        burst: &mut Burst<'_, '_>,
        progress: &mut Progress,
    ) {
        let mut left = limit;
        loop {
            let stop;
            (stop, left) = self.run_tasks(queue, left, progress);
            match stop {
                Stop::Over => break,
                Stop::Pending => self.suspend(queue, burst, progress),
                Stop::Guest => self.step_guest(queue, burst, progress),
            }
            left -= 1;
            if left == 0 || self.forest.borrow().interrupt {
                break;
            }
        }
        progress.polls = limit - left;
    }

    /// The hot part of `run_front`: tasks that end, block, or yield on a fair queue. It leaves any
    /// other case, with the strip marked as running, to its caller. That keeps this loop's state
    /// in registers. Returns how many of the `left` strips have not been dealt with.
    #[inline(never)]
    fn run_tasks(&self, queue: QueueId, mut left: u32, progress: &mut Progress) -> (Stop, u32) {
        let owner = self.owner.get();
        let mut forest = self.forest.borrow_mut();
        let is_fair = forest.queues[queue].policy == Policy::Fair;
        let plain_yield = if is_fair {
            Marks::YIELDED
        } else {
            Marks::IMPOSSIBLE
        };
        let Forest { slots, queues, .. } = &mut *forest;
        let mut next = self.start_front(owner, &mut queues[queue].ready, slots);
        let stop = loop {
            let (word, task) = match next {
                Ok(started) => started,
                Err(stop) => break stop,
            };
            drop(forest);
            let (key, polled) = (word.key(), task.poll(word));
            let task = match polled {
                Polled::Pending(task) => task,
                Polled::Ended(ended) => {
                    forest = self.finish(queue, key, ended, progress);
                    left -= 1;
                    if left == 0 || forest.interrupt {
                        break Stop::Over;
                    }
                    let Forest { slots, queues, .. } = &mut *forest;
                    next = self.start_front(owner, &mut queues[queue].ready, slots);
                    continue;
                }
            };

            // Forgotten if a check below fails, so that nothing on this path needs cleaning up.
            let task = ManuallyDrop::new(task);
            forest = self.forest.borrow_mut();
            let Forest {
                slots,
                queues,
                interrupt,
                ..
            } = &mut *forest;
            let (slots, ready) = (&mut **slots, &mut queues[queue].ready);
            let slot = &mut slots[key as usize];
            // The slot is empty. Assigning would test that again, to drop what is there.
            mem::forget(slot.task.replace(ManuallyDrop::into_inner(task)));
            let marks = slot.marks.with_yield(self.yielded.get());
            if marks == plain_yield {
                slot.state = State::Ready;
                ready.push_back(slots, key);
            } else if marks.any_of(Marks::ALL_BUT_NOTED) {
                break Stop::Pending;
            } else {
                slot.state = State::Blocked;
            }
            left -= 1;
            if left == 0 || *interrupt {
                progress.outcome = if marks == plain_yield {
                    Outcome::Yielded
                } else {
                    Outcome::Blocked
                };
                break Stop::Over;
            }
            next = self.start_front(owner, ready, slots);
        };
        let node = &forest.queues[queue];
        if node.heeds_arrivals && !node.ready.is_empty() {
            forest.announce(queue);
        }
        (stop, left)
    }

    /// Takes the front strip off `ready` and marks it as running.
    #[inline(always)]
    fn start_front(
        &self,
        owner: Owner,
        ready: &mut ReadyList,
        slots: &mut [Slot],
    ) -> Result<(Word, Task), Stop> {
        let key = ready.head;
        let slot = slots.get_mut(key as usize).ok_or(Stop::Over)?;
        let task = slot.task.take();
        if task.is_none() && slot.state == State::Turn {
            return Err(Stop::Over);
        }
        ready.pop_front(slot);
        (slot.state, slot.marks) = (State::Running, Marks::NONE);
        let word = Word::new(owner, slot.generation, key);
        self.running.set(word);
        self.yielded.set(false);
        self.spent.set(0);
        Ok((word, task.ok_or(Stop::Guest)?))
    }

    /// Files the running task, whose poll was pending.
    fn suspend(&self, queue: QueueId, burst: &Burst<'_, '_>, progress: &mut Progress) {
        let key = self.running.get().key();
        let mut forest = self.forest.borrow_mut();
        let slot = &mut forest.slots[key];
        let marks = slot.marks.with_yield(self.yielded.get());
        if let Some(task) = slot.task.take_if(|_| marks.any_of(Marks::KILLED)) {
            drop(forest);
            self.finish(queue, key, task.cancel(), progress);
        } else {
            let put_back = burst.put_back_end(&forest, queue);
            progress.outcome = forest.file_pending(queue, key, marks, put_back);
        }
    }

    #[inline(always)]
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
    pub fn file_pending(
        &mut self,
        queue: QueueId,
        key: Key,
        marks: Marks,
        put_back: End,
    ) -> Outcome {
        let (end, outcome) = if marks.any_of(Marks::SPENT) {
            (End::Back, Outcome::Spent)
        } else if marks.any_of(Marks::YIELDED) {
            (put_back, Outcome::Yielded)
        } else if marks.any_of(Marks::WOKEN) {
            (End::Back, Outcome::Yielded)
        } else {
            self.slots[key].state = State::Blocked;
            return Outcome::Blocked;
        };
        self.enqueue(queue, key, end);
        outcome
    }
}

struct Stopwatch<'a> {
    start: Instant,
    probe: Option<&'a mut Probe>,
}

impl<'a> Stopwatch<'a> {
    #[inline(never)]
    fn start(forest: &Forest, queue: QueueId, mut probe: Option<&'a mut Probe>) -> Self {
        if let Some(probe) = &mut probe {
            probe.leaf = Some(forest.leaf(forest.queues[queue].ready.head));
        }
        let start = Instant::now();
        Self { start, probe }
    }

    #[inline(never)]
    fn stop(self) -> i64 {
        let cost = self.start.elapsed();
        if let Some(probe) = self.probe {
            probe.cost = cost;
        }
        nanos(cost)
    }
}
