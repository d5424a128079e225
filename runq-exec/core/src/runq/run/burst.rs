//! The run loop. Every way of running strips, by hand or by an executor, is a series of bursts.

use std::cell::RefMut;
use std::mem::{self, ManuallyDrop};
use std::num::NonZeroU32;
use std::time::Instant;

use super::bare::step_bare;
use super::kill::{drop_killed, publish};
use super::request::{Burst, Probe};
use crate::runq::forest::{
    Charge, Continuation, End, Forest, Marks, ReadyList, Slot, State, nanos,
};
use crate::runq::ids::{Key, Owner, QueueId, Word};
use crate::runq::progress::{Outcome, Progress};
use crate::runq::task::{Ended, Polled, Task};
use crate::runq::thread::{Leaf, Local};

/// Why `run_tasks` returned.
enum Stop {
    Over,
    /// The running task's poll was pending. It is in its slot, not yet blocked or requeued.
    Pending(Option<Continuation>),
    /// The running strip is not a task, and has yet to take its step.
    BareStrip,
}

/// Runs one burst from `top`. Panics are caught and reported, so the forest is always whole.
pub(in crate::runq) fn run(local: &Local, top: QueueId, mut burst: Burst<'_, '_>) -> Progress {
    let mut progress = Progress::default();
    let mut forest = local.forest.borrow_mut();
    if burst.target.is_none() {
        forest = drop_killed_under(local, forest, top, &mut progress);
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
        local.running.get(),
        local.yielded.get(),
        local.spent.get(),
        local.running_queue.get(),
    );
    if burst.by_executor {
        local.running_queue.set(Some(cursor.queue));
    }
    let put_back = if burst.round_robin {
        End::Back
    } else {
        forest.queues[cursor.queue].put_back_end()
    };
    drop(forest);
    run_front(
        local,
        cursor.queue,
        limit,
        put_back,
        &mut burst,
        &mut progress,
    );
    forest = local.forest.borrow_mut();
    local.running.set(outer.0);
    local.yielded.set(outer.1);
    local.spent.set(outer.2);
    local.running_queue.set(outer.3);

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
    forest = drop_killed_under(local, forest, top, &mut progress);
    if !forest.deferred_wakers.is_empty() {
        drop(forest);
        progress.panic.guard(|| local.wake_deferred());
    }
    progress
}

/// Runs up to `limit` strips from the front of `queue`, stopping at a turn.
#[inline(always)]
fn run_front(
    local: &Local,
    queue: QueueId,
    limit: u32,
    put_back: End,
    burst: &mut Burst<'_, '_>,
    progress: &mut Progress,
) {
    let mut left = limit;
    loop {
        let stop;
        (stop, left) = match put_back {
            End::Back => run_tasks::<false>(local, queue, left, progress),
            End::Front => run_tasks::<true>(local, queue, left, progress),
        };
        match stop {
            Stop::Over => break,
            Stop::Pending(continuation) => suspend(local, queue, continuation, progress),
            Stop::BareStrip => step_bare(local, queue, put_back, burst, progress),
        }
        left -= 1;
        if left == 0 || local.forest.borrow().interrupt {
            break;
        }
    }
    progress.polls = limit - left;
}

/// The hot part of `run_front`: tasks that end, block, or yield to the back. It leaves any
/// other case, with the strip marked as running, to its caller. That keeps this loop's state
/// in registers. Returns how many of the `left` strips have not been dealt with.
#[inline(never)]
fn run_tasks<const PUTS_BACK_IN_FRONT: bool>(
    local: &Local,
    queue: QueueId,
    mut left: u32,
    progress: &mut Progress,
) -> (Stop, u32) {
    let owner = local.owner.get();
    let mut forest = local.forest.borrow_mut();
    let put_back = if PUTS_BACK_IN_FRONT {
        End::Front
    } else {
        End::Back
    };
    let Forest { slots, queues, .. } = &mut *forest;
    let mut next = start_front(local, owner, &mut queues[queue].ready, slots);
    let stop = loop {
        let (word, task) = match next {
            Ok(task) => (local.running.get(), task),
            Err(stop) => break stop,
        };
        drop(forest);
        let (key, polled) = (word.key(), task.poll(word));
        let task = match polled {
            Polled::Pending(task) => task,
            Polled::Ended(ended) => {
                forest = finish(local, queue, key, ended, progress);
                left -= 1;
                if left == 0 || forest.interrupt {
                    break Stop::Over;
                }
                let Forest { slots, queues, .. } = &mut *forest;
                next = start_front(local, owner, &mut queues[queue].ready, slots);
                continue;
            }
        };

        // Forgotten if a check below fails, so that nothing on this path needs cleaning up.
        let task = ManuallyDrop::new(task);
        forest = local.forest.borrow_mut();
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
        let marks = slot.marks.with_yield(local.yielded.get());
        match Continuation::after_step(marks, put_back) {
            Some(Continuation::Yielded(End::Back)) => {
                slot.state = State::Ready;
                ready.push_back(slots, key);
            }
            Some(Continuation::Blocked) => {
                slot.state = State::Blocked;
            }
            other => break Stop::Pending(other),
        }
        left -= 1;
        if left == 0 || *interrupt {
            // Read back, so that the polls before the last need not keep it in a register.
            progress.outcome = match slots[key as usize].state {
                State::Ready => Outcome::Yielded,
                _ => Outcome::Blocked,
            };
            break Stop::Over;
        }
        next = start_front(local, owner, ready, slots);
    };
    let node = &forest.queues[queue];
    if node.must_announce && !node.ready.is_empty() {
        forest.announce(queue);
    }
    (stop, left)
}

/// Takes the front strip off `ready` and marks it as running.
#[inline(always)]
fn start_front(
    local: &Local,
    owner: Owner,
    ready: &mut ReadyList,
    slots: &mut [Slot],
) -> Result<Task, Stop> {
    let key = ready.head;
    let slot = slots.get_mut(key as usize).ok_or(Stop::Over)?;
    let task = slot.task.take();
    if task.is_none() && slot.state == State::Turn {
        return Err(Stop::Over);
    }
    ready.pop_front(slot);
    (slot.state, slot.marks) = (State::Running, Marks::NONE);
    let word = Word::new(owner, slot.generation, key);
    local.running.set(word);
    local.yielded.set(false);
    local.spent.set(0);
    task.ok_or(Stop::BareStrip)
}

/// Blocks or requeues the running task, whose poll was pending, or drops it if it was killed.
fn suspend(
    local: &Local,
    queue: QueueId,
    continuation: Option<Continuation>,
    progress: &mut Progress,
) {
    let key = local.running.get().key();
    let mut forest = local.forest.borrow_mut();
    if let Some(continuation) = continuation {
        progress.outcome = forest.block_or_requeue(queue, key, continuation);
    } else if let Some(task) = forest.slots[key].task.take() {
        drop(forest);
        finish(local, queue, key, task.cancel(), progress);
    }
}

#[inline(always)]
fn finish<'a>(
    local: &'a Local,
    queue: QueueId,
    key: Key,
    ended: Ended,
    progress: &mut Progress,
) -> RefMut<'a, Forest> {
    publish(local, queue, ended, &mut progress.panic);
    progress.outcome = Outcome::Ended;
    let mut forest = local.forest.borrow_mut();
    forest.remove_member(queue, key);
    forest
}

#[inline(always)]
fn drop_killed_under<'a>(
    local: &'a Local,
    mut forest: RefMut<'a, Forest>,
    root: QueueId,
    progress: &mut Progress,
) -> RefMut<'a, Forest> {
    while !forest.queues[root].killed.is_empty() {
        let killed = mem::take(&mut forest.queues[root].killed);
        drop(forest);
        progress.panic.absorb(drop_killed(local, killed));
        forest = local.forest.borrow_mut();
    }
    forest
}

struct Stopwatch<'a> {
    start: Instant,
    probe: Option<&'a mut Probe>,
}

impl<'a> Stopwatch<'a> {
    #[inline(never)]
    fn start(forest: &Forest, queue: QueueId, mut probe: Option<&'a mut Probe>) -> Self {
        if let Some(probe) = &mut probe {
            probe.leaf = Some(Leaf::of(forest, forest.queues[queue].ready.head));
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
