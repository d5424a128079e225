//! Groups: trees of tasks with priorities and shares, which can be paused and killed together.

mod builder;
mod join;

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

pub use builder::GroupBuilder;
pub use join::Join;

use crate::diagnostics::Stats;
use crate::executor::{Executor, Handle, current_queue, no_executor, spawn_in, spawn_traits};
pub use crate::runq::Turn;
use crate::runq::{Runq, Unspawned};
use crate::task::JoinHandle;

/// A set of tasks and subgroups that its parent schedules as one: a subordinate [`Runq`].
///
/// Among siblings, a ready higher priority runs first, and cuts a lower one's turn short at the
/// next poll. Equal priorities share the processor by their [`Turn`]s, however many tasks each
/// has. A group's own tasks have priority 0, and a turn of one poll each. [`spawn`](crate::spawn)
/// inside a task stays in that task's group.
///
/// A clone is the same group. Dropping a `Group` leaves its tasks running. An idle or paused group
/// costs the others nothing.
///
/// ```
/// use runq_exec::{Group, Turn, yield_now};
///
/// runq_exec::block_on(async {
///     let bulk = Group::builder().name("bulk").turn(Turn::Polls(4)).priority(-1).build();
///     let endless = bulk.spawn(async {
///         loop {
///             yield_now().await;
///         }
///     });
///     // The root's own tasks come first.
///     runq_exec::spawn(yield_now()).await.unwrap();
///
///     bulk.kill();
///     bulk.join().await;
///     assert!(endless.await.unwrap_err().is_cancelled());
/// });
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Group {
    pub(crate) queue: Runq,
}

impl Executor {
    /// The group at the top of this executor's tree.
    pub fn root(&self) -> Group {
        Group { queue: self.runq() }
    }
}

impl Group {
    /// The options of a new group.
    pub fn builder() -> GroupBuilder {
        GroupBuilder::default()
    }

    /// The group of the running task; between tasks, the root of the current executor.
    ///
    /// # Panics
    /// If no executor is running or entered on this thread.
    #[track_caller]
    pub fn current() -> Self {
        let Some(group) = Self::try_current() else {
            no_executor("Group::current")
        };
        group
    }

    /// Like [`current`](Self::current), but `None` if there is no executor.
    pub fn try_current() -> Option<Self> {
        // Under such a director all threads share a forest, so nothing else would stop this handle
        // from spawning on an executor that has gone to another thread.
        if cfg!(feature = "runtime") && crate::executor::director::has_threads() {
            crate::runq::pin_forest();
        }
        current_queue().map(|queue| Self {
            queue: Runq::from_id(queue),
        })
    }

    /// Adds `future` as a task at the back of this group. If the executor has been dropped, so is
    /// the future, and the handle reports that it was cancelled.
    #[track_caller]
    pub fn spawn<F: Future + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        let future = &mut Unspawned::Here(future);
        spawn_in(self.queue.id(), future, None)
    }

    /// A handle that spawns into this group from any thread. Like a clone, it keeps the group
    /// alive, but not the executor.
    ///
    /// A task belongs to the group once [`Handle::spawn`] has returned, so a later
    /// [`kill`](Self::kill) or [`join`](Self::join) covers it.
    ///
    /// ```
    /// let executor = runq_exec::Executor::fair();
    /// let group = runq_exec::Group::builder().build_in(&executor.root());
    /// let handle = group.handle();
    /// let task = std::thread::spawn(move || handle.spawn(async {})).join().unwrap();
    /// group.kill();
    /// assert!(executor.block_on(task).unwrap_err().is_cancelled());
    /// ```
    pub fn handle(&self) -> Handle {
        Handle::of_group(&self.queue)
    }

    /// Stops polling the group's tasks and subgroups, once any poll that is under way returns.
    ///
    /// Their wakes are kept, and their timers run on. A task that is aborted meanwhile is dropped
    /// after [`resume`](Self::resume); [`kill`](Self::kill) does not wait for that. Keep a
    /// `Group` to do either with: [`Executor::run`] waits for paused tasks too.
    ///
    /// # Panics
    /// On the root, which nothing could resume.
    #[track_caller]
    pub fn pause(&self) {
        assert!(
            !self.queue.is_root(),
            "the root group cannot be paused; pause a group below it"
        );
        self.queue.pause();
    }

    /// Undoes any number of [`pause`](Self::pause)s. A subgroup that was paused itself stays so.
    pub fn resume(&self) {
        self.queue.resume();
    }

    /// Whether this group itself is paused, whatever those above it are.
    pub fn is_paused(&self) -> bool {
        self.queue.is_paused()
    }

    /// Aborts every task of the group and its subgroups, which all stay usable.
    ///
    /// None is polled again. The executor drops them after the caller's poll, or when it next
    /// runs, so the caller may hold borrows that their destructors need. A task may kill its own
    /// group: it is dropped when its poll returns. The future of a `block_on` is spared.
    /// What a task's destructor spawns joins that task's group, and lives.
    ///
    /// Once the executor is gone, this call itself drops any strips that are below the group.
    pub fn kill(&self) {
        self.queue.kill_later();
    }

    /// A guard that [kills](Self::kill) the group when it is dropped.
    pub fn kill_on_drop(&self) -> KillOnDrop {
        KillOnDrop(self.clone())
    }

    /// Waits until no task is left in the group or below it, and all have been dropped. A task of
    /// the group would wait for itself, for ever.
    #[track_caller]
    pub fn join(&self) -> Join {
        Join::new(self.queue.clone())
    }

    /// The name given to the builder.
    pub fn name(&self) -> Option<Arc<str>> {
        self.queue.name()
    }

    /// The size of the group's turn.
    pub fn turn(&self) -> Turn {
        self.queue.turn()
    }

    /// Changes the size of the group's turn. A new size ends a turn that is under way. A debt of
    /// time is kept from one [`Turn::Time`] to another.
    ///
    /// # Panics
    /// If `turn` is zero, or on the root, which takes no turns.
    #[track_caller]
    pub fn set_turn(&self, turn: Turn) {
        assert!(
            !self.queue.is_root(),
            "the root group has no siblings, and so no turn"
        );
        self.queue.set_turn(checked(turn));
    }

    /// The group's priority among its siblings.
    pub fn priority(&self) -> i32 {
        self.queue.priority()
    }

    /// Changes the group's priority, from the next poll.
    ///
    /// # Panics
    /// On the root.
    #[track_caller]
    pub fn set_priority(&self, priority: i32) {
        assert!(
            !self.queue.is_root(),
            "the root group has no siblings, and so no priority"
        );
        self.queue.set_priority(priority);
    }

    /// The counters of the group, with its subgroups. The time that it takes grows with the
    /// number of subgroups, not of tasks.
    pub fn stats(&self) -> Stats {
        self.queue.stats()
    }

    /// The group's queue, in which strips mix with its tasks.
    pub fn runq(&self) -> Runq {
        self.queue.clone()
    }
}

#[track_caller]
fn checked(turn: Turn) -> Turn {
    assert!(
        turn != Turn::Polls(0) && turn != Turn::Time(std::time::Duration::ZERO),
        "a turn of zero ({turn:?}) would never run the group; to stop it, use `pause`"
    );
    turn
}

spawn_traits!(Group, |group| group.queue);

impl fmt::Debug for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Group")
            .field("name", &self.name())
            .field("turn", &self.turn())
            .field("priority", &self.priority())
            .field("paused", &self.is_paused())
            .finish()
    }
}

/// Kills a group when it is dropped. Made by [`Group::kill_on_drop`].
#[derive(Debug)]
#[must_use = "the group is killed as soon as this is dropped"]
pub struct KillOnDrop(Group);

impl Deref for KillOnDrop {
    type Target = Group;

    fn deref(&self) -> &Group {
        &self.0
    }
}

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        self.0.kill();
    }
}
