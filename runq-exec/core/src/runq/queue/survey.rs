//! Copies of what queues and strips are doing, for dumps and reports.

use std::sync::Arc;
use std::time::Duration;

use super::public::Runq;
use crate::runq::forest::{Forest, Marks, Policy, State, Turn, Waits};
use crate::runq::ids::{Key, QueueId};
use crate::runq::thread::{Leaf, local};

/// Where a task is in its life.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum TaskState {
    /// In its queue. It does not run while a group above it is paused.
    Ready,
    /// Being polled: it is the task that asked.
    Running,
    /// Waiting for a wake.
    Blocked,
    /// Killed, and not yet dropped.
    Killed,
}

/// The counters of a group or an executor. Each includes the groups below.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Stats {
    /// The tasks and strips that have not ended. The future of a `block_on` is not among them.
    pub tasks: usize,
    /// The polls and thunks that have run. They are counted in batches, so a task that reads the
    /// count of its own group, or of one above, may find the last 64 missing.
    pub polls: u64,
    /// The real time that they took, if the executor was built with
    /// [`measure_busy_time`](crate::ExecutorBuilder::measure_busy_time).
    pub busy_time: Option<Duration>,
}

pub struct StripView {
    pub leaf: Leaf,
    pub state: TaskState,
    /// Empty unless it is blocked.
    pub waits: Waits,
}

pub struct QueueView {
    pub name: Option<Arc<str>>,
    pub exclusive: bool,
    pub paused: bool,
    pub priority: i32,
    pub turn: Turn,
    /// `tasks` counts this queue's alone.
    pub stats: Stats,
    /// The future of a `block_on`, then the members, oldest first.
    pub strips: Vec<StripView>,
    pub inferiors: usize,
}

fn view_strip(forest: &Forest, key: Key) -> Option<StripView> {
    let slot = forest.slots.get(key as usize)?;
    let state = match slot.state {
        State::Ready => TaskState::Ready,
        State::Running => TaskState::Running,
        State::Blocked => TaskState::Blocked,
        State::Killed => TaskState::Killed,
        State::Turn | State::Free => return None,
    };
    let is_noted = state == TaskState::Blocked && slot.marks.any_of(Marks::NOTED);
    let waits = forest.waits.get(key as usize).filter(|_| is_noted);
    let leaf = Leaf::try_of(forest, key)?;
    // The slot of a `block_on` outlasts its future by a moment.
    (!leaf.is_main || state != TaskState::Killed).then(|| StripView {
        leaf,
        state,
        waits: waits.copied().unwrap_or_default(),
    })
}

fn own_stats(forest: &Forest, queue: QueueId, measured: bool) -> Stats {
    let node = &forest.queues[queue];
    Stats {
        tasks: node.members.len(),
        polls: node.polls,
        busy_time: measured.then(|| Duration::from_nanos(node.busy_nanos)),
    }
}

fn is_measured(forest: &Forest, queue: QueueId) -> bool {
    forest.queues[forest.root_of(queue)].measured
}

impl Runq {
    /// This queue and every one below it, level by level.
    pub(crate) fn survey(&self) -> Vec<QueueView> {
        local::read(|forest| {
            let measured = is_measured(forest, self.id());
            let view = |(queue, _)| {
                let node = &forest.queues[queue];
                let keys = node
                    .main
                    .into_iter()
                    .chain(node.members.iter(&forest.slots));
                QueueView {
                    name: node.name.clone(),
                    exclusive: node.policy == Policy::Exclusive,
                    paused: node.paused,
                    priority: node.priority,
                    turn: node.turn.size(),
                    stats: own_stats(forest, queue, measured),
                    strips: keys.filter_map(|key| view_strip(forest, key)).collect(),
                    inferiors: node.inferiors.len(),
                }
            };
            forest.subtree(self.id()).into_iter().map(view).collect()
        })
    }

    pub(crate) fn stats(&self) -> Stats {
        if let Some(executor) = self.executor() {
            executor.queue_remote_tasks();
        }
        local::read(|forest| {
            let members = |(queue, _)| forest.queues[queue].members.len();
            Stats {
                tasks: forest.subtree(self.id()).into_iter().map(members).sum(),
                ..own_stats(forest, self.id(), is_measured(forest, self.id()))
            }
        })
    }

    /// Records that the executor of this root times every poll.
    pub(crate) fn mark_measured(&self) {
        local::edit(|forest| forest.queues[self.id()].measured = true);
    }
}
