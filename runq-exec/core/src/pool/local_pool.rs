//! `LocalPool`: a fair executor that ends its rounds where `futures`' own does.
//!
//! That pool takes in new tasks, and `run_until` polls its future, only between *rounds*. A round
//! ends when a task finishes, none is ready, two have yielded, or as many have been polled as
//! there are tasks. Programs come to depend on the order that results, so it is kept.

use std::cell::RefCell;
use std::panic::Location;
use std::pin::pin;
use std::rc::{Rc, Weak};

use futures_task::{FutureObj, LocalFutureObj, LocalSpawn, Spawn, SpawnError};

use crate::choice::{Choice, choose};
use crate::executor::{Executor, MainOutput, Run, UnhandledPanic};
use crate::runq::{self, Burst, MainSlot, Outcome, Runq};

/// Spawned since the round began, and not yet in the queue.
type NewTasks = RefCell<Vec<(LocalFutureObj<'static, ()>, &'static Location<'static>)>>;

/// A pool of tasks that runs on the calling thread.
///
/// Each method that runs it panics inside a running executor, and unwinds with a task's panic.
///
/// ```
/// use futures::task::LocalSpawnExt;
/// use runq_exec::pool::LocalPool;
///
/// let mut pool = LocalPool::new();
/// let answer = pool.spawner().spawn_local_with_handle(async { 42 }).unwrap();
/// assert_eq!(pool.run_until(answer), 42);
/// ```
#[derive(Debug)]
pub struct LocalPool {
    executor: Executor,
    root: Runq,
    new_tasks: Rc<NewTasks>,
}

/// Spawns on a [`LocalPool`], through [`Spawn`] and [`LocalSpawn`].
#[derive(Clone, Debug)]
pub struct LocalSpawner {
    new_tasks: Weak<NewTasks>,
}

/// Why a round ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum RoundEnd {
    Finished,
    /// Tasks may still be ready.
    Yields,
    /// Nothing was ready, from the start of the round or after some polls.
    Stalled {
        polled: bool,
    },
}

impl LocalPool {
    /// An empty pool.
    pub fn new() -> Self {
        let executor = Executor::builder()
            .unhandled_panic(UnhandledPanic::Unwind)
            .build();
        Self {
            root: executor.runq(),
            executor,
            new_tasks: Rc::default(),
        }
    }

    /// A handle that spawns on this pool.
    pub fn spawner(&self) -> LocalSpawner {
        LocalSpawner {
            new_tasks: Rc::downgrade(&self.new_tasks),
        }
    }

    /// Runs until every task has finished, sleeping while all are blocked.
    #[track_caller]
    pub fn run(&mut self) {
        let run = self.executor.start("LocalPool::run");
        loop {
            match self.rounds(&run) {
                _ if self.root.is_vacant() => return,
                RoundEnd::Yields => {}
                _ => run.sleep(),
            }
        }
    }

    /// Runs tasks until `future` completes, and returns its output. Other tasks stay as they are.
    ///
    /// `future` is polled first, and again once the pool has stalled or a round has ended in
    /// yields.
    #[track_caller]
    pub fn run_until<F: Future>(&mut self, future: F) -> F::Output {
        let run = self.executor.start("LocalPool::run_until");
        let mut future = pin!(future);
        let mut output = MainOutput::PENDING;
        let main_queue = Runq::fair();
        let slot = MainSlot::new(&main_queue);
        loop {
            let main = &mut |cx: &mut std::task::Context<'_>| output.poll(future.as_mut(), cx);
            let burst = Burst {
                limit: 1,
                main: Some(main),
                ..Burst::default()
            };
            if run.burst_outside_tree(&main_queue, burst) {
                return output.take();
            }
            if self.rounds(&run) == (RoundEnd::Stalled { polled: false }) && !main_queue.has_work()
            {
                run.sleep();
            }
            slot.wake();
        }
    }

    /// Runs until one task finishes (true) or none is ready (false). It never sleeps.
    #[track_caller]
    pub fn try_run_one(&mut self) -> bool {
        let run = self.executor.start("LocalPool::try_run_one");
        loop {
            match self.round(&run) {
                RoundEnd::Finished => return true,
                RoundEnd::Stalled { .. } if !self.has_new_tasks() => return false,
                _ => {}
            }
        }
    }

    /// Runs until no task is ready. It never sleeps.
    #[track_caller]
    pub fn run_until_stalled(&mut self) {
        let run = self.executor.start("LocalPool::run_until_stalled");
        while self.rounds(&run) == RoundEnd::Yields {}
    }

    /// Runs rounds until one ends with no task finished and none spawned.
    fn rounds(&self, run: &Run<'_>) -> RoundEnd {
        let mut any_polled = false;
        loop {
            match self.round(run) {
                RoundEnd::Stalled { polled } if !self.has_new_tasks() => {
                    return RoundEnd::Stalled {
                        polled: polled || any_polled,
                    };
                }
                RoundEnd::Yields if !self.has_new_tasks() => return RoundEnd::Yields,
                _ => any_polled = true,
            }
        }
    }

    fn round(&self, run: &Run<'_>) -> RoundEnd {
        self.start_new_tasks();
        let tasks = self.root.member_count();
        let (mut polls, mut yields) = (0, 0);
        while let Some(outcome) = run.step() {
            match outcome {
                Outcome::Ended => return RoundEnd::Finished,
                Outcome::Yielded | Outcome::Spent => yields += 1,
                Outcome::Blocked => {}
            }
            polls += 1;
            if yields == 2 || polls >= tasks {
                return RoundEnd::Yields;
            }
            if self.has_new_tasks() && choose(Choice::EarlyStart, 2) == 1 {
                self.start_new_tasks();
            }
        }
        RoundEnd::Stalled { polled: polls > 0 }
    }

    fn start_new_tasks(&self) {
        // Taken first: a `tracing` subscriber may spawn while it is told of these.
        for (future, location) in self.new_tasks.take() {
            runq::spawn(
                self.root.id(),
                &mut runq::Unspawned::Here(future),
                None,
                location,
            );
        }
    }

    fn has_new_tasks(&self) -> bool {
        !self.new_tasks.borrow().is_empty()
    }
}

impl Default for LocalPool {
    fn default() -> Self {
        Self::new()
    }
}

impl LocalSpawn for LocalSpawner {
    #[track_caller]
    fn spawn_local_obj(&self, future: LocalFutureObj<'static, ()>) -> Result<(), SpawnError> {
        let new_tasks = self.new_tasks.upgrade().ok_or_else(SpawnError::shutdown)?;
        new_tasks.borrow_mut().push((future, Location::caller()));
        Ok(())
    }

    fn status_local(&self) -> Result<(), SpawnError> {
        self.new_tasks
            .upgrade()
            .map(drop)
            .ok_or_else(SpawnError::shutdown)
    }
}

impl Spawn for LocalSpawner {
    #[track_caller]
    fn spawn_obj(&self, future: FutureObj<'static, ()>) -> Result<(), SpawnError> {
        self.spawn_local_obj(future.into())
    }

    fn status(&self) -> Result<(), SpawnError> {
        self.status_local()
    }
}
