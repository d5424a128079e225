//! The options of a simulation, and the ways to start one.

use std::fmt::Debug;
use std::rc::Rc;
use std::time::Duration;

use runq_exec_core::seam::Exclusion;
use runq_exec_core::{Executor, UnhandledPanic};
use runq_exec_search::Failure;
use runq_exec_search::model::Cause;
use runq_exec_search::search::{self, Options, Summary};

use super::run::{self, DeviationLog, Simulation, Test, Watchdog};

/// Runs a test under many schedules, on virtual time. It reads no environment variable.
///
/// Schedule 1 is production's order. Later ones treat fair order, wake order and timer ties as
/// unpromised, and never break what exclusive queues, sequences, priorities and pauses promise.
/// The test is called once for each run, and must make its own state afresh.
///
/// A blocking job may outlast a deadline only if it really takes that long. A search with such a
/// job may not repeat from its seed, but its tokens replay.
///
/// ```
/// use std::{cell::Cell, rc::Rc};
/// use runq_exec::{sim::Sim, spawn};
///
/// let search = Sim::new().exhaustive().check(|| async {
///     let total = Rc::new(Cell::new(0));
///     let tasks = [total.clone(), total.clone()]
///         .map(|total| spawn(async move { total.set(total.get() + 1) }));
///     for task in tasks {
///         task.await.unwrap();
///     }
///     assert_eq!(total.get(), 2);
/// });
/// assert!(search.unwrap().is_complete());
/// ```
#[derive(Clone, Debug)]
#[must_use = "a simulation does nothing until `check` is called"]
pub struct Sim {
    pub(super) options: Options,
    pub(super) watchdog: Duration,
    pub(super) exclusive: bool,
    /// Whether `cargo runq test` makes the search, and this is one run of it.
    pub(super) is_one_run: bool,
}

impl Default for Sim {
    fn default() -> Self {
        Self::new()
    }
}

impl Sim {
    /// A search of 1,000 schedules from seed 0.
    pub fn new() -> Self {
        Self {
            options: Options::default(),
            watchdog: Duration::from_secs(10),
            exclusive: false,
            is_one_run: false,
        }
    }

    /// Seeds the search and [`random`](super::random). The same seed gives the same runs.
    pub fn seed(mut self, seed: u64) -> Self {
        self.options.seed = seed;
        self
    }

    /// Sets the most schedules to run. One runs production's order alone.
    ///
    /// # Panics
    /// If `schedules` is zero.
    #[track_caller]
    pub fn schedules(mut self, schedules: usize) -> Self {
        assert!(
            schedules > 0,
            "`schedules(0)` would test nothing; 1 runs production's order alone"
        );
        self.options.schedules = Some(schedules);
        self
    }

    /// Runs every schedule once, by rising number of deviations from production's order. It stops
    /// after 1,000,000 unless [`schedules`](Self::schedules) says otherwise, and
    /// [`Summary::is_complete`] tells whether it finished.
    ///
    /// It chooses only among the first 128 ready tasks, and holds none back for more than 1,000
    /// polls. A search that meets either limit is not complete.
    pub fn exhaustive(mut self) -> Self {
        self.options.exhaustive = true;
        self
    }

    /// Runs only the schedule in a [failure's token](Failure::token). A malformed one makes the
    /// check fail with [`FailureKind::InvalidToken`](super::FailureKind::InvalidToken).
    pub fn replay(mut self, token: &str) -> Self {
        self.options.token = Some(token.to_owned());
        self
    }

    /// Starts no further schedule once the search has taken this much real time.
    pub fn max_time(mut self, limit: Duration) -> Self {
        self.options.max_time = Some(limit);
        self
    }

    /// Sets the polls after which a run is a livelock. The default is 1,000,000. Past half of them,
    /// every schedule goes on in production's order, and they are counted from its last deviation.
    ///
    /// If tasks spin for that long while something waits for the clock, the run is made again with
    /// time passing under the spin, as it does in production.
    ///
    /// # Panics
    /// If `steps` is zero, or more than [`u32::MAX`].
    #[track_caller]
    pub fn max_steps(mut self, steps: usize) -> Self {
        assert!(
            steps > 0 && u32::try_from(steps).is_ok(),
            "`max_steps({steps})` is out of range: it must be from 1 to {}",
            u32::MAX
        );
        self.options.rules.max_steps = steps;
        self
    }

    /// Sets the real time that shrinking a failure may take. The default is ten seconds.
    pub fn shrink_time(mut self, limit: Duration) -> Self {
        self.options.shrink_time = limit;
        self
    }

    /// Sets how long a stalled run waits for another thread or a real descriptor, in real time,
    /// before it is a deadlock. The default is 200 ms.
    pub fn foreign_wait(mut self, limit: Duration) -> Self {
        self.options.rules.foreign_wait = limit;
        self
    }

    /// Sets the real time that one poll or blocking job may take. The default is ten seconds.
    ///
    /// A job that takes longer fails the run. A poll cannot be stopped: the watchdog names it on
    /// standard error, with a token, and ends the process if it lasts six times as long.
    pub fn watchdog(mut self, limit: Duration) -> Self {
        self.watchdog = limit;
        self
    }

    /// Has [`check`](Self::check) run the test on an [exclusive](Executor::exclusive) executor.
    pub fn exclusive(mut self) -> Self {
        self.exclusive = true;
        self
    }

    /// Lets the clock reach the next deadline while tasks are still ready, as on a slow machine.
    pub fn time_passes(mut self) -> Self {
        self.options.rules.time_passes = true;
        self
    }

    /// Lets a ready task, or bytes in flight, be up to `limit` late, as on a busy machine. Unlike
    /// [`time_passes`](Self::time_passes), the delay is bounded. Each wait may be that late, so
    /// the delays of a chain of tasks add up.
    pub fn jitter(mut self, limit: Duration) -> Self {
        self.options.rules.jitter = limit;
        self
    }

    /// Lets a blocked task be polled although nothing has woken it. That can happen any number of
    /// times, so an exhaustive search of a test that blocks is never complete.
    pub fn spurious_polls(mut self) -> Self {
        self.options.rules.spurious_polls = true;
        self
    }

    /// Lets any poll have a new waker, after which the task's earlier ones do nothing. On 32-bit
    /// targets they go on working.
    pub fn new_wakers(mut self) -> Self {
        self.options.rules.new_wakers = true;
        self
    }

    /// Fails a run that leaves tasks alive. Those that can end without time passing do so first.
    pub fn forbid_leaks(mut self) -> Self {
        self.options.rules.forbids_leaks = true;
        self
    }

    /// Runs the future that `test` returns, once for each schedule. A run ends when it does.
    ///
    /// # Errors
    /// The first failure, shrunk and replayed. Its `Display` and `Debug` are the report.
    ///
    /// # Panics
    /// Inside a running executor.
    #[track_caller]
    pub fn check<F>(&self, mut test: impl FnMut() -> F) -> Result<Summary, Failure>
    where
        F: Future<Output = ()>,
    {
        self.start(&mut || {
            self.block_on(&mut test);
            Ok(())
        })
    }

    /// Like [`check`](Self::check), for a test that also fails by returning an error.
    ///
    /// # Errors
    /// As for `check`.
    #[track_caller]
    pub fn try_check<F, E>(&self, mut test: impl FnMut() -> F) -> Result<Summary, Failure>
    where
        F: Future<Output = Result<(), E>>,
        E: Debug,
    {
        self.start(&mut || self.block_on(&mut test).map_err(describe))
    }

    /// Calls `test` once for each schedule. The executors and pools that it makes take the
    /// simulation's choices, and share its clock unless they are given another.
    ///
    /// # Errors
    /// As for [`check`](Self::check).
    #[track_caller]
    pub fn check_sync(&self, mut test: impl FnMut()) -> Result<Summary, Failure> {
        self.start(&mut || {
            test();
            Ok(())
        })
    }

    /// Like [`check_sync`](Self::check_sync), for a test that also fails by returning an error.
    ///
    /// # Errors
    /// As for [`check`](Self::check).
    #[track_caller]
    pub fn try_check_sync<E: Debug>(
        &self,
        mut test: impl FnMut() -> Result<(), E>,
    ) -> Result<Summary, Failure> {
        self.start(&mut || test().map_err(describe))
    }

    #[track_caller]
    fn start(&self, test: &mut Test<'_>) -> Result<Summary, Failure> {
        assert!(
            Exclusion::acquire().is_some(),
            "a simulation was started inside a running executor; call `check` from a plain `fn`"
        );
        if let Some(harness) = Simulation::current_harness() {
            harness.run_native(Some(&self.options.rules).filter(|_| self.is_one_run), test);
            return Ok(Summary::of_search(&self.options.rules));
        }
        let options = self.options.clone();
        let deviation_log = DeviationLog::new(options.identity, options.token, options.rules);
        let watchdog = Rc::new(Watchdog::start(self.watchdog, deviation_log));
        let mut run = |plan| run::run(plan, &watchdog, test);
        search::check(&self.options, &mut run)
    }

    fn block_on<F: Future>(&self, test: &mut impl FnMut() -> F) -> F::Output {
        let builder = Executor::builder().unhandled_panic(UnhandledPanic::Unwind);
        let executor = if self.exclusive {
            builder.exclusive().build()
        } else {
            builder.build()
        };
        run::block_on_test(&executor, test)
    }
}

fn describe(error: impl Debug) -> Cause {
    Cause::Error(format!("{error:?}"))
}
