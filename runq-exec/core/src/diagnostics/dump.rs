//! The tree of an executor's groups and tasks.

use std::collections::VecDeque;
use std::iter;
use std::sync::Arc;

use super::TaskInfo;
use crate::runq::{Runq, Stats, Turn};
use crate::time::Instant;

/// An executor's groups and tasks at one moment. It is a copy: it keeps no task alive, and can go
/// to any thread.
///
/// `Display` gives an indented line for each group and task, with names quoted and escaped. That
/// text is for people and may change; programs read the fields. A scope's children are not tasks,
/// and are not listed.
///
/// ```
/// use runq_exec::{Executor, diagnostics::TaskState};
///
/// let executor = Executor::fair();
/// let stuck = executor.spawn(std::future::pending::<()>());
/// executor.run_until_stalled();
///
/// let dump = executor.dump();
/// println!("{dump}");
/// assert_eq!(dump.task(stuck.id()).unwrap().state, TaskState::Blocked);
/// ```
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Dump {
    /// The group at the top.
    pub root: GroupInfo,
}

/// A group, or another subordinate runq, at the moment of a [`Dump`].
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct GroupInfo {
    /// The name given to its builder.
    pub name: Option<Arc<str>>,
    /// Whether it is exclusive among its own tasks, rather than fair.
    pub exclusive: bool,
    /// Whether it is paused itself, whatever those above it are.
    pub paused: bool,
    /// Its priority among its siblings.
    pub priority: i32,
    /// The size of its turn. The root takes none.
    pub turn: Option<Turn>,
    /// Its counters, which include its subgroups'.
    pub stats: Stats,
    /// Its own tasks and strips: the future of a `block_on`, then the others, oldest first.
    pub tasks: Vec<TaskInfo>,
    /// Its subgroups, oldest first.
    pub groups: Vec<GroupInfo>,
}

impl Dump {
    /// `now` is read from the clock of `root`'s executor.
    pub(crate) fn take(root: &Runq, now: Instant) -> Self {
        // The survey goes level by level. Read backwards, each group's subgroups are the first of
        // those that have no parent yet.
        let mut orphans = VecDeque::<GroupInfo>::new();
        for queue in root.survey().into_iter().rev() {
            let groups: Vec<_> = orphans.drain(..queue.inferiors).rev().collect();
            let mut stats = queue.stats;
            stats.tasks += groups.iter().map(|group| group.stats.tasks).sum::<usize>();
            let strips = queue.strips.into_iter();
            orphans.push_back(GroupInfo {
                name: queue.name,
                exclusive: queue.exclusive,
                paused: queue.paused,
                priority: queue.priority,
                turn: Some(queue.turn),
                stats,
                tasks: strips.map(|view| TaskInfo::new(view, now)).collect(),
                groups,
            });
        }
        let mut root = orphans.pop_front().expect("a survey includes its top");
        root.turn = None;
        Self { root }
    }

    /// Every group, from the root, each before its subgroups.
    pub fn groups(&self) -> impl Iterator<Item = &GroupInfo> {
        self.walk().map(|(_, group)| group)
    }

    /// Every task and strip, in the order of [`groups`](Self::groups).
    pub fn tasks(&self) -> impl Iterator<Item = &TaskInfo> {
        self.groups().flat_map(|group| &group.tasks)
    }

    /// Searches for the task with this id, in time that grows with the dump.
    pub fn task(&self, id: crate::task::Id) -> Option<&TaskInfo> {
        self.tasks().find(|task| task.id == id)
    }

    /// Every group with its depth.
    pub(super) fn walk(&self) -> impl Iterator<Item = (usize, &GroupInfo)> {
        let mut ahead = vec![(0, &self.root)];
        iter::from_fn(move || {
            let (depth, group) = ahead.pop()?;
            ahead.extend(group.groups.iter().rev().map(|below| (depth + 1, below)));
            Some((depth, group))
        })
    }
}
