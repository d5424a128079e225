//! The options of a group.

use std::sync::Arc;

use super::{Group, Turn, checked};
use crate::executor::no_executor;
use crate::runq::{Policy, Runq};

/// Builds a [`Group`]. The default is a fair one of priority 0, with a turn of 16 polls.
///
/// ```
/// use runq_exec::{Group, Turn};
///
/// # runq_exec::block_on(async {
/// let bulk = Group::builder().name("bulk").priority(-1).turn(Turn::Polls(4)).build();
/// let slow = bulk.spawn(async {});
/// let urgent = runq_exec::spawn(async move { slow.is_finished() });
/// assert!(!urgent.await.unwrap(), "the lower priority waits");
/// # });
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct GroupBuilder {
    name: Option<Arc<str>>,
    turn: Turn,
    priority: i32,
    exclusive: bool,
}

impl GroupBuilder {
    /// Names the group, for dumps and reports.
    pub fn name(mut self, name: impl AsRef<str>) -> Self {
        self.name = Some(name.as_ref().into());
        self
    }

    /// Sets the group's share among siblings of the same priority.
    ///
    /// # Panics
    /// If `turn` is zero.
    #[track_caller]
    pub fn turn(mut self, turn: Turn) -> Self {
        self.turn = checked(turn);
        self
    }

    /// Sets the group's priority. While a sibling with a higher one is ready, it does not run.
    pub fn priority(mut self, priority: i32) -> Self {
        self.priority = priority;
        self
    }

    /// Lets each task keep the group's turns through its yields, until it blocks or ends. The turns
    /// still end, so the group's siblings are not held up.
    pub fn exclusive(mut self) -> Self {
        self.exclusive = true;
        self
    }

    /// Makes the group under the [current](Group::current) one.
    ///
    /// # Panics
    /// If no executor is running or entered, or the group would stand deeper than
    /// [`Runq::MAX_DEPTH`].
    #[track_caller]
    pub fn build(self) -> Group {
        let Some(parent) = Group::try_current() else {
            no_executor("GroupBuilder::build")
        };
        self.build_in(&parent)
    }

    /// Makes the group under `parent`.
    ///
    /// # Panics
    /// If it would stand deeper than [`Runq::MAX_DEPTH`].
    #[track_caller]
    pub fn build_in(self, parent: &Group) -> Group {
        let policy = if self.exclusive {
            Policy::Exclusive
        } else {
            Policy::Fair
        };
        let queue = match Runq::new_group(&parent.queue, policy, self.name) {
            Ok(queue) => queue,
            Err(refusal) => panic!("{refusal}"),
        };
        queue.set_turn(self.turn);
        queue.set_priority(self.priority);
        Group { queue }
    }
}
