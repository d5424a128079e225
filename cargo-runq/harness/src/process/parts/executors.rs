//! The executors that the test has made, which include those of its tokio runtimes.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use runq_bridge::Flavor;
use runq_exec_core::Runq;
use runq_exec_core::seam::{Directed, QueueId, RunqExt, Timers};
use runq_exec_core::time::{Instant, ManualClock};

/// In production's order, the other threads come first after this many polls of one executor.
pub const POLLS_IN_A_TURN: u32 = 61;

#[derive(Default)]
pub struct KnownExecutors(RefCell<Vec<Rc<KnownExecutor>>>);

pub struct KnownExecutor {
    pub directed: Weak<dyn Directed>,
    pub root: QueueId,
    /// `None` unless it is a tokio runtime's.
    pub flavor: Cell<Option<Flavor>>,
    /// The queue in which a `block_on`'s future waits, outside the executor's tree.
    pub main_queue: RefCell<Option<Runq>>,
    /// Whether its threads must go on even with no task to poll.
    pub is_roused: Cell<bool>,
    /// The polls that it may yet make before the other threads come first.
    pub polls_left: Cell<u32>,
}

impl KnownExecutors {
    pub fn add(&self, directed: Weak<dyn Directed>) {
        // This forgets those that have been dropped, one of which may have had the same root.
        self.live();
        self.0.borrow_mut().push(Rc::new(KnownExecutor {
            root: directed.upgrade().expect("it is new").root().id(),
            directed,
            flavor: Cell::new(None),
            main_queue: RefCell::default(),
            is_roused: Cell::new(false),
            polls_left: Cell::new(POLLS_IN_A_TURN),
        }));
    }

    pub fn get(&self, root: QueueId) -> Rc<KnownExecutor> {
        let found = self.0.borrow().iter().rfind(|it| it.root == root).cloned();
        found.expect("each executor is added as it is made")
    }

    /// Forgets those that have been dropped, and lists the rest.
    pub fn live(&self) -> Vec<Rc<KnownExecutor>> {
        let mut all = self.0.take();
        all.retain(|it| it.timers().is_some());
        self.0.replace(all.clone());
        all
    }

    /// What the paused clock shows, if exactly one executor has such a clock.
    pub fn paused_time(&self, world: &ManualClock) -> Option<Instant> {
        let all = self.0.borrow();
        let mut paused = all.iter().filter(|it| it.is_paused(world));
        let only = paused.next().filter(|_| paused.next().is_none())?;
        Some(only.timers()?.now())
    }
}

impl KnownExecutor {
    /// `None` once it has been dropped.
    pub fn timers(&self) -> Option<Rc<Timers>> {
        Some(self.directed.upgrade()?.timers().clone())
    }

    /// Whether it has a clock that stands still as the world's moves.
    pub fn is_paused(&self, world: &ManualClock) -> bool {
        (self.timers()).is_some_and(|it| !it.is_running() && !it.runs_on(world))
    }

    /// Whether the test has made it directly, and not through tokio.
    pub fn is_native(&self) -> bool {
        self.flavor.get().is_none()
    }

    pub fn is_multi_thread(&self) -> bool {
        self.flavor.get() == Some(Flavor::MultiThread)
    }
}
