//! Making an executor, and its options.

use std::cell::{Cell, OnceCell};
use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use super::Executor;
use super::core::Core;
use super::director::{self, Director};
use super::group_table::GroupTable;
use super::idle::{Idle, IdleHook};
use super::run::POLLS_BETWEEN_LOOKS;
use super::unfinished::Unfinished;
use crate::diagnostics::{Meter, SlowPoll};
use crate::reactor::LazyReactor;
use crate::rng::Rng;
use crate::runq::{Policy, Runq, Strip};
use crate::time::{ManualClock, Timers};

/// What an executor does with a task's panic when no [`JoinHandle`](crate::JoinHandle) is left to
/// take it. The panic hook has printed the message either way.
///
/// A panic in the destructor of a task's future, or of an output that nobody waits for, counts as
/// the task's. A handle that exists when the task panics takes the panic, even if it is then
/// dropped unread. Dropping an executor never unwinds.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub enum UnhandledPanic {
    /// Carry on with the other tasks.
    #[default]
    Ignore,
    /// Unwind from the call that is running the executor, which stays usable.
    Unwind,
}

impl Executor {
    /// An executor whose tasks take turns, round-robin.
    pub fn fair() -> Self {
        Self::builder().build()
    }

    /// An executor on which a task keeps the processor through its yields, until it blocks or
    /// ends. A task that spins on [`yield_now`](crate::yield_now) for a neighbour never ends here.
    pub fn exclusive() -> Self {
        Self::builder().exclusive().build()
    }

    /// The options of an executor.
    pub fn builder() -> ExecutorBuilder {
        ExecutorBuilder::default()
    }
}

/// A fair executor.
impl Default for Executor {
    fn default() -> Self {
        Self::fair()
    }
}

/// Runs `future` to completion on a new fair executor, then drops the tasks that remain.
///
/// ```
/// let words = ["it", "may", "borrow"];
/// assert_eq!(runq_exec::block_on(async { words.len() }), 3);
/// ```
///
/// # Panics
/// Inside a task, where the future should be awaited instead.
#[track_caller]
pub fn block_on<F: Future>(future: F) -> F::Output {
    Executor::fair().block_on(future)
}

/// What an executor is made from, beside its builder's options. By default it has no director, the
/// real clock, and timers and a reactor of its own.
#[derive(Default)]
#[allow(missing_debug_implementations)]
pub struct Parts {
    /// Makes its choices.
    pub director: Option<Rc<dyn Director>>,
    /// Its clock and timers.
    pub timers: Rc<Timers>,
    /// Where its I/O waits.
    pub reactor: LazyReactor,
    /// If present, the executor only lends its timers and reactor to what it runs. `spawn` and the
    /// like then panic, with their own name and this text.
    pub refusal: Option<&'static str>,
}

/// Builds an [`Executor`]. The default is a fair one that ignores unhandled panics.
///
/// ```
/// use runq_exec::{Executor, yield_now};
///
/// let executor = Executor::builder().exclusive().build();
/// let first = executor.spawn(yield_now());
/// let second = executor.spawn(async move { first.is_finished() });
/// executor.run();
/// assert!(executor.block_on(second).unwrap(), "the first kept its place through its yield");
/// ```
#[derive(Default)]
#[must_use]
pub struct ExecutorBuilder {
    exclusive: bool,
    unhandled_panic: UnhandledPanic,
    clock: Option<ManualClock>,
    idle_hook: Option<IdleHook>,
    busy_time: bool,
    meter: Option<Meter>,
}

impl fmt::Debug for ExecutorBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ExecutorBuilder")
            .field("exclusive", &self.exclusive)
            .field("unhandled_panic", &self.unhandled_panic)
            .field("clock", &self.clock)
            .field("busy_time", &self.busy_time)
            .finish_non_exhaustive()
    }
}

impl ExecutorBuilder {
    /// Makes the root queue [exclusive](Executor::exclusive).
    pub fn exclusive(mut self) -> Self {
        self.exclusive = true;
        self
    }

    /// Sets what happens to a panic that no handle takes.
    pub fn unhandled_panic(mut self, policy: UnhandledPanic) -> Self {
        self.unhandled_panic = policy;
        self
    }

    /// Runs timers and [`Instant`](crate::time::Instant) on `clock`, which the caller advances.
    pub fn clock(mut self, clock: ManualClock) -> Self {
        self.clock = Some(clock);
        self
    }

    /// Asks `hook` for a strip whenever nothing else is ready and the executor is about to sleep.
    /// The strip is added to the root queue. With `None`, the executor sleeps.
    ///
    /// Only [`Executor::run`] and [`Executor::block_on`] sleep, and `run` returns without asking
    /// once no strip is left.
    pub fn on_idle(mut self, hook: impl FnMut() -> Option<Strip> + 'static) -> Self {
        self.idle_hook = Some(Box::new(hook));
        self
    }

    /// Keeps [`Stats::busy_time`](crate::diagnostics::Stats::busy_time) for the executor and each
    /// group. That reads the real clock twice for each poll. In a simulation, each counts as 10 µs.
    pub fn measure_busy_time(mut self) -> Self {
        self.busy_time = true;
        self.meter.get_or_insert_default();
        self
    }

    /// Calls `hook` after each poll or thunk that has held the thread for `threshold` or longer.
    /// That reads the real clock twice for each poll. A later call replaces the hook.
    ///
    /// The hook runs between polls, and may [`spawn`](crate::spawn) or [`dump`](crate::dump()).
    /// Its panic unwinds from the call that is running the executor, which stays usable. Steps
    /// taken by hand, with [`Runq::step`], are not timed, nor are those of a simulation.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let executor = runq_exec::Executor::builder()
    ///     .on_slow_poll(Duration::from_millis(10), |slow| eprintln!("{slow}"))
    ///     .build();
    /// executor.block_on(async { std::thread::sleep(Duration::from_millis(10)) });
    /// ```
    pub fn on_slow_poll(
        mut self,
        threshold: Duration,
        hook: impl FnMut(&SlowPoll) + 'static,
    ) -> Self {
        self.meter = Some(Meter::reporting(threshold, Box::new(hook)));
        self
    }

    /// Makes the executor, for the calling thread.
    pub fn build(mut self) -> Executor {
        let director = director::current();
        let clock = (self.clock.take()).or_else(|| Some(director.as_ref()?.clock()));
        self.build_from(Parts {
            director,
            timers: Rc::new(clock.map_or_else(Timers::default, Timers::with_clock)),
            reactor: LazyReactor::default(),
            refusal: None,
        })
    }

    #[inline(always)]
    pub(crate) fn build_from(self, parts: Parts) -> Executor {
        let root = Runq::new(if self.exclusive {
            Policy::Exclusive
        } else {
            Policy::Fair
        });
        if self.busy_time {
            root.mark_measured();
        }
        let core = Rc::new(Core {
            root,
            timers: parts.timers,
            reactor: parts.reactor,
            rng: Rng::new(),
            idle: Idle::new(self.idle_hook),
            director: parts.director.as_ref().map(Rc::downgrade),
            refusal: parts.refusal,
            meter: self.meter,
            tick_waiters: OnceCell::new(),
            after_run: Cell::new(None),
            remote: OnceCell::new(),
            groups: GroupTable::default(),
            unfinished: Unfinished::default(),
            polls_until_look: Cell::new(POLLS_BETWEEN_LOOKS),
        });
        let unwinds = self.unhandled_panic == UnhandledPanic::Unwind;
        (core.root).set_executor(Rc::<Core>::downgrade(&core), unwinds);
        if let Some(director) = parts.director {
            director.add_executor(Rc::<Core>::downgrade(&core));
        }
        Executor { core }
    }
}
