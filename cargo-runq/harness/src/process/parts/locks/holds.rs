//! The tasks that have taken one lock, and have not released it.

use std::collections::BTreeMap;

use runq_exec_search::model::{Claim, LockKind, LockWait, Share, Standing, TaskIndex};

use super::stacks::{StackId, Stacks};

/// The most tasks that are listed as being in another's way.
const LISTED: usize = 6;

/// A task's count may be too low, but is never too high.
#[derive(Default)]
pub(super) struct Holds(pub BTreeMap<TaskIndex, Hold>);

pub(super) struct Hold {
    pub count: usize,
    /// How it last took the lock, or changed its hold.
    pub share: Share,
    /// Everywhere that it has taken the lock since it last held none. A release does not say which
    /// of its guards has gone.
    stacks: Vec<Option<StackId>>,
}

impl Holds {
    pub fn take(&mut self, task: TaskIndex, count: usize, share: Share, stack: Option<StackId>) {
        if count == 0 {
            return;
        }
        let hold = self.0.entry(task).or_insert(Hold {
            count: 0,
            share,
            stacks: Vec::new(),
        });
        (hold.count, hold.share) = (hold.count.saturating_add(count), share);
        if !hold.stacks.contains(&stack) {
            hold.stacks.push(stack);
        }
    }

    pub fn release(&mut self, task: TaskIndex, count: usize) {
        let own = self.0.get(&task).map_or(0, |hold| hold.count);
        match self.0.get_mut(&task) {
            Some(hold) if own > count => hold.count -= count,
            _ => drop(self.0.remove(&task)),
        }
        let rest = count.saturating_sub(own);
        // The rest was taken by another task, whose guard has moved. Among several, it may be any.
        if rest > 0 {
            self.0.retain(|_, hold| {
                hold.count = hold.count.saturating_sub(rest);
                hold.count > 0
            });
        }
    }
}

impl Hold {
    pub fn claim(&self, task: TaskIndex, share: Share, stacks: &Stacks) -> Claim {
        let all = self.stacks.iter().map(|stack| stacks.place((*stack)?));
        // If any place is unknown, none is given, as the unknown one may be the guard that is held.
        let all: Option<Vec<_>> = all.collect();
        let mut places = Vec::new();
        for place in all.into_iter().flatten() {
            if !places.contains(&place) {
                places.push(place);
            }
        }
        Claim {
            task,
            share,
            places,
        }
    }
}

/// Makes only the first few of `others`, of which there are `count`, as placing one is slow.
pub(super) fn lock_wait(
    kind: LockKind,
    own: Claim,
    others: impl Iterator<Item = (Standing, Claim)>,
    count: usize,
) -> LockWait {
    LockWait {
        kind,
        own,
        others: others.take(LISTED).collect(),
        unlisted: count.saturating_sub(LISTED),
    }
}
