//! The executor: a root runq and an idle step.

mod builder;
mod context;
mod core;
#[cfg(all(unix, feature = "net", not(runq_loom)))]
mod descriptor;
pub(crate) mod director;
mod group_table;
mod handle;
mod idle;
mod inspect;
mod output;
mod remote;
mod run;
mod spawner;
mod spinner;
mod tick;
#[cfg_attr(not(all(feature = "net", unix)), allow(dead_code))]
mod unfinished;

use std::fmt;
use std::pin::pin;
use std::rc::Rc;

pub use builder::{ExecutorBuilder, UnhandledPanic, block_on};
pub use context::{EnterGuard, Exclusion, current_queue, no_executor, random_below};
pub use handle::Handle;
pub use inspect::dump;
pub use output::MainOutput;
pub use run::Run;
pub use spawner::{Spawner, spawn, spawn_current};
pub(crate) use spawner::{spawn_in, spawn_traits};
pub use tick::{Budget, Tick, next_tick};
#[cfg(feature = "runtime")]
pub use {builder::Parts, context::outside_executors, spinner::Spinner};
#[cfg(all(feature = "net", unix))]
pub(crate) use {context::finish_at_drop, unfinished::Finish};

use self::core::Core;
use crate::runq::{MainSlot, Runq, Unspawned};
use crate::task::JoinHandle;
use crate::unwind::{catch, discard};

/// Runs tasks and strips on the thread that made it.
///
/// Its ready queue is a [`Runq`], fair or exclusive. When nothing is ready, the thread sleeps.
/// Dropping the executor drops every task, and their handles report that they were cancelled.
///
/// A busy executor takes in timers, I/O and other threads' wakes at least every 61 polls. One that
/// another thread has just woken may spin for up to 50 µs before it sleeps again.
///
/// Only one executor runs on a thread at a time: each method that runs tasks panics if it is
/// called inside a task. Each also unwinds with the panic of a bare strip, and with a task's as
/// [`UnhandledPanic`] says; the executor stays usable.
///
/// ```
/// use std::{cell::Cell, rc::Rc};
///
/// let executor = runq_exec::Executor::fair();
/// let total = Rc::new(Cell::new(0));
/// for n in 1..=3 {
///     let total = total.clone();
///     executor.spawn(async move { total.set(total.get() + n) });
/// }
/// executor.run();
/// assert_eq!(total.get(), 6);
/// ```
pub struct Executor {
    core: Rc<Core>,
}

impl Executor {
    /// Adds `future` as a task at the back of the root queue. It runs when the executor does.
    #[track_caller]
    pub fn spawn<F: Future + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        let future = &mut Unspawned::Here(future);
        spawner::spawn_in(self.core.root.id(), future, None)
    }

    /// Runs tasks until `future` completes, and returns its output. Other tasks stay as they are.
    ///
    /// `future` may borrow. It is polled first, then queues like any task.
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        let run = self.start("block_on");
        let mut future = pin!(future);
        let mut output = MainOutput::PENDING;
        let slot = MainSlot::new(&self.core.root);
        run.until_main_ends(&slot, &mut |cx| output.poll(future.as_mut(), cx));
        output.take()
    }

    /// Runs until no strip is ready or blocked, sleeping while all are blocked.
    #[track_caller]
    pub fn run(&self) {
        let run = self.start("run");
        loop {
            run.until_stalled();
            if self.core.root.is_vacant() {
                return;
            }
            run.sleep();
        }
    }

    /// Runs until no strip is ready. It never sleeps.
    #[track_caller]
    pub fn run_until_stalled(&self) {
        self.start("run_until_stalled").until_stalled();
    }

    /// Runs one poll or thunk, at any depth. False if none is ready. It never sleeps.
    #[track_caller]
    pub fn step(&self) -> bool {
        self.start("step").step().is_some()
    }

    /// The root queue, in which strips mix with tasks.
    pub fn runq(&self) -> Runq {
        self.core.root.clone()
    }

    /// Makes this the thread's current executor until the guard is dropped, without running it,
    /// so that [`spawn`] and [`Handle::current`] work outside a task.
    pub fn enter(&self) -> EnterGuard<'_> {
        EnterGuard::new(&self.core)
    }

    /// Like [`enter`](Self::enter), for an owner that keeps the guard beside the executor.
    pub(crate) fn enter_unbounded(&self) -> EnterGuard<'static> {
        EnterGuard::new(&self.core)
    }

    /// A handle that spawns from this thread.
    pub fn spawner(&self) -> Spawner {
        Spawner::new(self.runq())
    }

    /// A handle that spawns from any thread.
    pub fn handle(&self) -> Handle {
        Handle::of_root(&self.core)
    }

    /// `method` names the caller in the panic if an executor is already running.
    #[track_caller]
    pub(crate) fn start(&self, method: &str) -> Run<'_> {
        Run::start(&self.core, method)
    }

    /// Drops every task, and refuses more. Never unwinds.
    pub(crate) fn close(&self) {
        // A destructor that spawns gets a cancelled handle, rather than a panic.
        let _entered = self.enter();
        if let Some(director) = self.core.director() {
            director.closing(&self.core.root);
        }
        let unadopted = self.core.remote.get().map(|remote| remote.close());
        self.core.root.close();
        drop(unadopted);
        // These wake tasks of other executors, whose wakers may panic.
        discard(catch(|| self.core.release_tick_waiters()));
        discard(catch(|| self.core.timers.close()));
        discard(catch(|| self.core.reactor.close()));
    }

    /// It may have come from another thread.
    #[cfg(feature = "runtime")]
    pub(crate) fn forget_thread(&self) {
        self.core.idle.forget_thread();
    }
}

spawn_traits!(Executor, |executor| executor.core.root);

impl Drop for Executor {
    fn drop(&mut self) {
        self.close();
        self.core.unfinished.finish();
    }
}

impl fmt::Debug for Executor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Executor")
            .field("root", &self.core.root)
            .finish_non_exhaustive()
    }
}
