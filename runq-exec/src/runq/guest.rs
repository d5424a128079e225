//! One step of a strip that is not a spawned task: a thunk, list, future, sequence or subtask, or
//! the future of a `block_on`.

use std::mem;
use std::task::{Context, Poll};

use super::forest::{Guest, QueueId};
use super::local::{self, Local};
use super::node::{End, Policy};
use super::queue::Runq;
use super::run::{Burst, Outcome, Progress};
use super::slots::{Marks, State};
use super::steps::Steps;
use super::strip::{Kind, Strip};
use super::waker;
use super::word::{Key, Word};

/// What a strip's step left.
enum Stepped {
    Nothing,
    /// The next strip, which is ready.
    Next(Strip),
    /// The same strip, which is ready if it has been woken.
    Pending(Strip),
}

impl Local {
    /// Steps the running strip.
    #[inline(never)]
    pub fn step_guest(&self, queue: QueueId, burst: &mut Burst<'_, '_>, progress: &mut Progress) {
        let key = self.running.get().key();
        let waker = waker::for_word(self.running.get());
        let cx = &mut Context::from_waker(&waker);
        let mut forest = self.forest.borrow_mut();
        let put_back = burst.put_back_end(&forest, queue);
        if forest.queues[queue].main == Some(key) {
            drop(forest);
            let main = burst
                .main
                .as_mut()
                .expect("`block_on` runs every burst with its future");
            let pending = progress.panic.guard(|| main(cx)) == Some(Poll::Pending);
            return self.file_main(queue, key, pending, put_back, progress);
        }
        let strip = forest
            .guests
            .get_mut(&key)
            .and_then(|guest| guest.strip.take());
        drop(forest);

        let mut rests = Vec::new();
        let first = strip
            .expect("a ready guest has its strip")
            .first_member(&mut rests);
        let stepped = step(first, cx, progress);
        let killed =
            self.forest.borrow().slots[key].marks.any_of(Marks::KILLED) && !progress.ran_thunk;
        let mut refused = if killed {
            mem::take(&mut rests)
        } else {
            Vec::new()
        };
        refused.extend(self.file_guest(queue, key, stepped, put_back, progress));
        while let Some(rest) = rests.pop() {
            let id = self.next_id();
            refused.extend(
                self.forest
                    .borrow_mut()
                    .add_strip(queue, id, rest, put_back),
            );
        }
        progress.panic.guard(|| drop(refused));
        self.forest.borrow_mut().interrupt |= progress.panic.is_some();
    }

    fn file_main(
        &self,
        queue: QueueId,
        key: Key,
        pending: bool,
        put_back: End,
        progress: &mut Progress,
    ) {
        let mut forest = self.forest.borrow_mut();
        if pending {
            let marks = forest.slots[key].marks.with_yield(self.yielded.get());
            progress.outcome = forest.file_pending(queue, key, marks, put_back);
        } else {
            forest.slots[key].state = State::Doomed;
            forest.interrupt = true;
            progress.outcome = Outcome::Ended;
            progress.main_ended = true;
        }
    }

    /// Returns a strip that must be dropped instead.
    fn file_guest(
        &self,
        queue: QueueId,
        key: Key,
        stepped: Stepped,
        put_back: End,
        progress: &mut Progress,
    ) -> Option<Strip> {
        let fresh_generation = self.next_id().generation();
        let forest = &mut *self.forest.borrow_mut();
        let marks = forest.slots[key].marks.with_yield(self.yielded.get());
        let killed = marks.any_of(Marks::KILLED) && !progress.ran_thunk;
        let strip = match stepped {
            Stepped::Next(strip) | Stepped::Pending(strip)
                if killed || forest.queues[queue].policy == Policy::Void =>
            {
                Err(Some(strip))
            }
            Stepped::Nothing => Err(None),
            Stepped::Next(strip) => {
                // The wakers of a future that has ended must not wake what follows it.
                forest.slots[key].generation = fresh_generation;
                forest.enqueue(queue, key, put_back);
                progress.outcome = Outcome::Yielded;
                Ok(strip)
            }
            Stepped::Pending(strip) => {
                progress.outcome = forest.file_pending(queue, key, marks, put_back);
                Ok(strip)
            }
        };
        match strip {
            Ok(strip) => {
                forest
                    .guests
                    .get_mut(&key)
                    .expect("a running guest stays")
                    .strip = Some(strip);
                None
            }
            Err(refused) => {
                forest.remove_guest(key);
                forest.dismiss(queue, key);
                progress.outcome = Outcome::Ended;
                refused
            }
        }
    }
}

/// Steps a strip that is not a list.
fn step(strip: Option<Kind>, cx: &mut Context<'_>, progress: &mut Progress) -> Stepped {
    let next = |next: Option<Strip>| next.map_or(Stepped::Nothing, Stepped::Next);
    progress.ran_thunk = false;
    let mut steps = match strip {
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
        Some(Kind::Sequence(members)) => Steps::sequence(members.strips),
        Some(Kind::Subtask(members)) => Steps::subtask(members.strips),
        Some(Kind::Started(steps)) => steps,
    };
    let nesting = local::with(|local| local.nesting.get());
    if nesting == Strip::MAX_NESTING {
        progress.panic.guard(|| Strip::refuse_nesting());
        progress.panic.guard(|| drop(steps));
        return Stepped::Nothing;
    }
    local::with(|local| local.nesting.set(nesting + 1));
    let poll = steps.step(cx, progress);
    local::with(|local| local.nesting.set(nesting));
    match poll {
        Poll::Ready(()) => Stepped::Nothing,
        Poll::Pending => Stepped::Pending(Kind::Started(steps).into_strip()),
    }
}

/// The place in a queue of a future that stays on its caller's stack. It starts out ready.
pub(crate) struct MainSlot<'a> {
    queue: &'a Runq,
    key: Key,
}

impl<'a> MainSlot<'a> {
    pub(crate) fn new(queue: &'a Runq) -> Self {
        let id = local::with(Local::next_id);
        let key = local::edit(|forest| {
            let key = forest
                .slots
                .insert(queue.id(), id.generation(), State::Ready);
            forest.guests.insert(key, Guest { id, strip: None });
            forest.queues[queue.id()].main = Some(key);
            forest.enqueue(queue.id(), key, End::Front);
            key
        });
        Self { queue, key }
    }

    pub(crate) fn key(&self) -> Key {
        self.key
    }

    pub(crate) fn wake(&self) {
        local::with(|local| local::wake(Word::any_occupant(local.owner.get(), self.key)));
    }
}

impl Drop for MainSlot<'_> {
    fn drop(&mut self) {
        local::edit(|forest| {
            if forest.slots[self.key].state == State::Ready {
                forest.dequeue(self.queue.id(), self.key);
            }
            forest.queues[self.queue.id()].main = None;
            forest.remove_guest(self.key);
            forest.free_slot(self.key);
        });
    }
}
