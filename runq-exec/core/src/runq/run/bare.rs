//! One step of a bare strip, which is any but a spawned task: a thunk, list, future, sequence or
//! subtask, or the future of a `block_on`.

use std::mem;
use std::task::{Context, Poll};

use super::nested::NestedQueue;
use super::request::Burst;
use crate::runq::forest::{Continuation, End, Marks, Policy, State};
use crate::runq::ids::{Key, QueueId};
use crate::runq::progress::{Outcome, Progress};
use crate::runq::strip::{Kind, Started, Strip};
use crate::runq::thread::{Local, local, waker};

/// What a strip's step left.
enum Stepped {
    Nothing,
    /// The next strip, which is ready.
    Next(Strip),
    /// The same strip, which is ready if it has been woken.
    Pending(Strip),
}

/// Steps the running strip.
#[inline(never)]
pub(super) fn step_bare(
    local: &Local,
    queue: QueueId,
    put_back: End,
    burst: &mut Burst<'_, '_>,
    progress: &mut Progress,
) {
    let key = local.running.get().key();
    let waker = waker::for_word(local.running.get());
    let cx = &mut Context::from_waker(&waker);
    let mut forest = local.forest.borrow_mut();
    if forest.queues[queue].main == Some(key) {
        drop(forest);
        let main = burst
            .main
            .as_mut()
            .expect("`block_on` runs every burst with its future");
        let pending = progress.panic.guard(|| main(cx)) == Some(Poll::Pending);
        return after_main_step(local, queue, key, pending, put_back, progress);
    }
    let strip = forest
        .bare_strips
        .get_mut(&key)
        .and_then(|bare| bare.strip.take());
    drop(forest);

    let mut rests = Vec::new();
    let first = strip
        .expect("a ready slot has its strip")
        .first_member(&mut rests);
    let stepped = step(first, cx, progress);
    let killed =
        local.forest.borrow().slots[key].marks.any_of(Marks::KILLED) && !progress.ran_thunk;
    let mut refused = if killed {
        mem::take(&mut rests)
    } else {
        Vec::new()
    };
    refused.extend(after_bare_step(
        local, queue, key, stepped, put_back, progress,
    ));
    while let Some(rest) = rests.pop() {
        let id = local.next_id();
        refused.extend(
            local
                .forest
                .borrow_mut()
                .add_strip(queue, id, rest, put_back),
        );
    }
    progress.panic.guard(|| drop(refused));
    local.forest.borrow_mut().interrupt |= progress.panic.is_some();
}

fn after_main_step(
    local: &Local,
    queue: QueueId,
    key: Key,
    pending: bool,
    put_back: End,
    progress: &mut Progress,
) {
    let mut forest = local.forest.borrow_mut();
    let marks = forest.slots[key].marks.with_yield(local.yielded.get());
    if pending && let Some(continuation) = Continuation::after_step(marks, put_back) {
        progress.outcome = forest.block_or_requeue(queue, key, continuation);
    } else {
        forest.slots[key].state = State::Killed;
        forest.interrupt = true;
        progress.outcome = Outcome::Ended;
        progress.main_ended = true;
    }
}

/// Returns a strip that must be dropped instead.
fn after_bare_step(
    local: &Local,
    queue: QueueId,
    key: Key,
    stepped: Stepped,
    put_back: End,
    progress: &mut Progress,
) -> Option<Strip> {
    let fresh_generation = local.next_id().generation();
    let forest = &mut *local.forest.borrow_mut();
    let mut marks = forest.slots[key].marks.with_yield(local.yielded.get());
    if progress.ran_thunk {
        // A kill spares what a running thunk returns.
        marks = marks.without(Marks::KILLED);
    }
    let strip = match stepped {
        Stepped::Nothing => None,
        Stepped::Next(strip) => {
            // The wakers of a future that has ended must not wake what follows it.
            forest.slots[key].generation = fresh_generation;
            marks = marks.without(Marks::SPENT) | Marks::YIELDED;
            Some(strip)
        }
        Stepped::Pending(strip) => Some(strip),
    };
    if strip.is_some()
        && forest.queues[queue].policy != Policy::Void
        && let Some(continuation) = Continuation::after_step(marks, put_back)
    {
        progress.outcome = forest.block_or_requeue(queue, key, continuation);
        let bare = forest.bare_strips.get_mut(&key);
        bare.expect("a running strip keeps its entry").strip = strip;
        return None;
    }
    forest.remove_bare(key);
    forest.remove_member(queue, key);
    progress.outcome = Outcome::Ended;
    strip
}

/// Steps a strip that is not a list.
fn step(strip: Option<Kind>, cx: &mut Context<'_>, progress: &mut Progress) -> Stepped {
    let next = |next: Option<Strip>| next.map_or(Stepped::Nothing, Stepped::Next);
    progress.ran_thunk = false;
    let mut started: Box<dyn Started> = match strip {
        None | Some(Kind::List(_)) => return Stepped::Nothing,
        Some(Kind::Thunk(thunk)) => {
            progress.ran_thunk = true;
            return next(progress.panic.guard(thunk).flatten());
        }
        Some(Kind::Future(mut future)) => {
            let poll = progress.panic.guard(|| future.as_mut().poll(cx));
            if let Some(Poll::Pending) = poll {
                return Stepped::Pending(Kind::Future(future).into_strip());
            }
            progress.panic.guard(|| drop(future));
            return match poll {
                Some(Poll::Ready(strip)) => next(strip),
                _ => Stepped::Nothing,
            };
        }
        Some(Kind::Sequence(members)) => Box::new(NestedQueue::sequence(members.strips)),
        Some(Kind::Subtask(members)) => Box::new(NestedQueue::subtask(members.strips)),
        Some(Kind::Started(started)) => started,
    };
    let nesting = local::with(|local| local.nesting.get());
    if nesting == Strip::MAX_NESTING {
        progress.panic.guard(|| Strip::refuse_nesting());
        progress.panic.guard(|| drop(started));
        return Stepped::Nothing;
    }
    local::with(|local| local.nesting.set(nesting + 1));
    let poll = started.step(cx, progress);
    local::with(|local| local.nesting.set(nesting));
    match poll {
        Poll::Ready(()) => Stepped::Nothing,
        Poll::Pending => Stepped::Pending(Kind::Started(started).into_strip()),
    }
}
