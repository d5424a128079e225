//! What a process knows of each thread and executor.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::task::Waker;
use std::time::Duration;

use runq_bridge::Flavor;
use runq_exec_core::Runq;
use runq_exec_core::seam::runtime::ThreadSlot;
use runq_exec_core::seam::{Directed, Key, QueueId, Timers};
use runq_exec_search::model::{OUTSIDE, TaskIndex, Wait};
use runq_exec_search::rng::Rng;

use super::spins::Spins;

/// A thread's right to run.
pub trait Baton {
    /// Lets its thread run. The caller touches nothing that threads share until its own `wait` ends.
    fn give(&self);

    /// Blocks its thread until it is given.
    fn wait(&self);
}

/// A thread's place among those of its process.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct ThreadNumber(pub(super) usize);

impl ThreadNumber {
    pub(super) const HARNESS: Self = Self(0);
    pub(super) const TEST: Self = Self(1);
}

pub(super) struct Thread {
    pub number: ThreadNumber,
    pub baton: &'static dyn Baton,
    pub slot: ThreadSlot,
    pub is_of_pool: bool,
    /// What the record calls it. The harness's thread and a runtime's workers are not in the record.
    pub task: Option<TaskIndex>,
    pub activity: RefCell<Activity>,
    /// The innermost poll that it is in.
    pub polling: RefCell<Option<Polling>>,
    /// The task that was picked for it to poll. Its step has begun.
    pub picked: Cell<Option<Picked>>,
    /// The process's progress when it last gave way in a spin.
    pub spun_at: Cell<Option<u64>>,
    pub spins: RefCell<Spins>,
    /// Its readings of the clock since it last blocked or began a poll.
    pub readings: Cell<u32>,
    /// Its calls on files since it last blocked or gave way for them.
    pub file_calls: Cell<u32>,
    pub joiner: Cell<Option<Waker>>,
    pub rng: Rng,
}

#[derive(Clone)]
pub(super) enum Activity {
    /// It is running, or can go on.
    Ready,
    /// With the number that stands for the rest of its step.
    Preempted(u32),
    /// With a deadline on std's clock.
    Waiting(Wait, Option<Duration>),
    /// It waits for one of an executor's tasks to be picked.
    Serving(Rc<KnownExecutor>, Reach),
    Ended,
}

/// Which of its executor's tasks a thread can poll next.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    /// Whichever ends its sleep.
    Any,
    Queue(QueueId),
    Strip(QueueId, Key),
}

#[derive(Clone)]
pub(super) struct Polling {
    pub task: TaskIndex,
    pub executor: Rc<KnownExecutor>,
}

#[derive(Clone, Copy)]
pub(super) struct Picked {
    pub queue: QueueId,
    pub key: Key,
    pub task: TaskIndex,
}

pub(super) struct KnownExecutor {
    pub directed: Weak<dyn Directed>,
    pub root: QueueId,
    /// `None` unless it is a tokio runtime's.
    pub flavor: Cell<Option<Flavor>>,
    /// The queue in which a `block_on`'s future waits, outside the executor's tree.
    pub main_queue: RefCell<Option<Runq>>,
    /// Whether its threads must sleep no more.
    pub is_roused: Cell<bool>,
    /// The polls that it may yet make before the other threads come first.
    pub turn: Cell<u32>,
}

impl Thread {
    /// The task whose code it is running.
    pub fn acting_task(&self) -> Option<TaskIndex> {
        let polling = self.polling.borrow();
        polling.as_ref().map(|it| it.task).or(self.task)
    }

    /// Stands for all the code that cannot run at the same time as the code that it is running.
    pub fn party(&self) -> TaskIndex {
        let polling = self.polling.borrow();
        let parallel = polling.as_ref().filter(|it| it.executor.is_multi_thread());
        parallel.map(|it| it.task).or(self.task).unwrap_or(OUTSIDE)
    }

    pub fn serves(&self, executor: &Rc<KnownExecutor>) -> Option<Reach> {
        match &*self.activity.borrow() {
            Activity::Serving(own, reach) if Rc::ptr_eq(own, executor) => Some(*reach),
            _ => None,
        }
    }

    pub fn deadline(&self) -> Option<Duration> {
        match *self.activity.borrow() {
            Activity::Waiting(_, deadline) => deadline,
            _ => None,
        }
    }

    pub fn has_ended(&self) -> bool {
        matches!(*self.activity.borrow(), Activity::Ended)
    }
}

impl KnownExecutor {
    /// `None` once it has been dropped.
    pub fn timers(&self) -> Option<Rc<Timers>> {
        Some(self.directed.upgrade()?.timers().clone())
    }

    pub fn is_native(&self) -> bool {
        self.flavor.get().is_none()
    }

    pub fn is_multi_thread(&self) -> bool {
        self.flavor.get() == Some(Flavor::MultiThread)
    }
}
