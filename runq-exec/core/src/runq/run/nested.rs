//! Sequences, subtasks and awaited strips. Each is a private queue that takes one step at a time.

use std::collections::VecDeque;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::burst::run;
use super::queue_ref::QueueRef;
use super::request::Burst;
use crate::runq::forest::{End, Policy, State};
use crate::runq::progress::{Outcome, Progress};
use crate::runq::strip::{Started, Strip};
use crate::runq::thread::{budget, local};

pub(super) struct NestedQueue {
    queue: QueueRef,
    /// A sequence's members that have not started, last first. A subtask starts all at once.
    unstarted: Option<Vec<Strip>>,
}

impl NestedQueue {
    pub fn sequence(members: VecDeque<Strip>) -> Self {
        Self {
            queue: QueueRef::new(Policy::Exclusive),
            unstarted: Some(members.into_iter().rev().collect()),
        }
    }

    pub fn subtask(members: VecDeque<Strip>) -> Self {
        let queue = QueueRef::new(Policy::Fair);
        members
            .into_iter()
            .for_each(|member| queue.insert(member, End::Back));
        Self {
            queue,
            unstarted: None,
        }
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
                self.queue.insert(member, End::Back);
            }
            let nested = local::edit(|forest| {
                let members = forest.queues[queue].members;
                let key = members.head;
                if members.len() != 1 || forest.slots[key].state != State::Ready {
                    return None;
                }
                let nested = forest
                    .bare_strips
                    .get_mut(&key)?
                    .strip
                    .as_mut()?
                    .take_sequence()?;
                forest.dequeue(queue, key);
                forest.remove_member(queue, key);
                Some((nested, forest.remove_bare(key)))
            });
            let Some((nested, _emptied)) = nested else {
                return;
            };
            unstarted.extend(nested.into_iter().rev());
        }
    }
}

impl Started for NestedQueue {
    fn step(&mut self, cx: &mut Context<'_>, outer: &mut Progress) -> Poll<()> {
        outer.panic.guard(|| self.queue.unwatch());
        self.start_next_member();
        let burst = Burst {
            limit: 1,
            ..Burst::default()
        };
        let inner = local::with(|local| run(local, self.queue.id(), burst));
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
}

/// A strip as a future, made by awaiting it. It works on any executor.
///
/// Each poll takes one step, and it completes when the strip and all that it returned have ended.
/// A list runs as on an exclusive queue. Dropping it drops what remains.
#[must_use = "futures do nothing unless polled"]
pub struct StripFuture(NestedQueue);

impl IntoFuture for Strip {
    type Output = ();
    type IntoFuture = StripFuture;

    fn into_future(self) -> StripFuture {
        StripFuture(NestedQueue::sequence([self].into()))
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
