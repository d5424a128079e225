//! Sequences, subtasks and awaited strips. Each is a private queue that takes one step at a time.

use std::collections::VecDeque;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::budget;
use super::local;
use super::queue::Runq;
use super::run::{Burst, Outcome, Progress};
use super::slots::State;
use super::strip::Strip;

pub(super) struct Steps {
    queue: Runq,
    /// A sequence's members that have not started, last first. A subtask starts all at once.
    unstarted: Option<Vec<Strip>>,
}

impl Steps {
    pub fn sequence(members: VecDeque<Strip>) -> Self {
        Self {
            queue: Runq::exclusive(),
            unstarted: Some(members.into_iter().rev().collect()),
        }
    }

    pub fn subtask(members: VecDeque<Strip>) -> Self {
        let queue = Runq::fair();
        members.into_iter().for_each(|member| queue.add(member));
        Self {
            queue,
            unstarted: None,
        }
    }

    /// Runs one strip, and arranges for `cx` to be woken when there is another to run.
    pub fn step(&mut self, cx: &mut Context<'_>, outer: &mut Progress) -> Poll<()> {
        outer.panic.guard(|| self.queue.unwatch());
        self.start_next_member();
        let inner = self.queue.run(Burst {
            limit: 1,
            ..Burst::default()
        });
        outer.ran_thunk = inner.ran_thunk;
        outer.panic.absorb(inner.panic);

        let vacant = self.queue.is_vacant();
        if vacant && self.unstarted.as_ref().is_none_or(Vec::is_empty) {
            return Poll::Ready(());
        }
        outer.panic.guard(|| match inner.outcome {
            Outcome::Spent => budget::yield_to_back(cx),
            _ if vacant => cx.waker().wake_by_ref(),
            _ => self.queue.watch(cx.waker()),
        });
        Poll::Pending
    }

    /// Gives a sequence's queue its next member. If all that the queue holds is another sequence,
    /// that one's members join ours instead, so a loop takes constant space.
    fn start_next_member(&mut self) {
        let Some(unstarted) = &mut self.unstarted else {
            return;
        };
        let queue = self.queue.id();
        loop {
            if self.queue.is_vacant() {
                let Some(member) = unstarted.pop() else {
                    return;
                };
                self.queue.add(member);
            }
            let nested = local::edit(|forest| {
                let members = forest.queues[queue].members;
                let key = members.head;
                if members.len() != 1 || forest.slots[key].state != State::Ready {
                    return None;
                }
                let nested = forest
                    .guests
                    .get_mut(&key)?
                    .strip
                    .as_mut()?
                    .take_sequence()?;
                forest.dequeue(queue, key);
                forest.dismiss(queue, key);
                Some((nested, forest.remove_guest(key)))
            });
            let Some((nested, _emptied)) = nested else {
                return;
            };
            unstarted.extend(nested.into_iter().rev());
        }
    }
}

/// A strip as a future, made by awaiting it. It works on any executor.
///
/// Each poll takes one step, and it completes when the strip and all that it returned have ended.
/// A list runs as on an exclusive queue. Dropping it drops what remains.
#[must_use = "futures do nothing unless polled"]
pub struct StripFuture(Steps);

impl IntoFuture for Strip {
    type Output = ();
    type IntoFuture = StripFuture;

    fn into_future(self) -> StripFuture {
        StripFuture(Steps::sequence([self].into()))
    }
}

impl Future for StripFuture {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        local::collect_mail();
        let mut progress = Progress::default();
        let poll = self.0.step(cx, &mut progress);
        progress.panic.resume();
        poll
    }
}

impl fmt::Debug for StripFuture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StripFuture").finish_non_exhaustive()
    }
}
