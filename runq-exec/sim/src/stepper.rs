//! Stepping tasks by hand, for tests that assert an exact order.

use std::fmt;
use std::time::Duration;

use runq_exec_core::diagnostics::TaskState;
use runq_exec_core::seam::{
    Burst, Directed, ExecutorExt, Key, Leaf, Outcome, Run, RunqExt, TaskRef,
};
use runq_exec_core::task::{self, JoinHandle};
use runq_exec_core::time::ManualClock;
use runq_exec_core::{EnterGuard, Executor, ExecutorBuilder, UnhandledPanic};
use runq_exec_search::model::Ending;

/// An executor that polls one task at a time, when the test says so, on a virtual clock.
///
/// Tasks go by their names, or by their [ids](JoinHandle::id) if they have none. While it lives,
/// the stepper is the thread's [current executor](Executor::enter), so sleeps and groups that are
/// made outside its tasks belong to it too. It does not simulate sockets.
///
/// ```
/// use std::time::Duration;
/// use runq_exec::{sim::Stepper, time::sleep, yield_now};
///
/// let stepper = Stepper::fair();
/// stepper.spawn("napper", sleep(Duration::from_secs(60)));
/// stepper.spawn("worker", yield_now());
/// assert_eq!(stepper.ready(), ["napper", "worker"]);
///
/// assert_eq!(stepper.step_task("worker").to_string(), "worker yields");
/// assert_eq!(stepper.step().unwrap().to_string(), "napper waits");
/// stepper.advance(Duration::from_secs(60));
/// assert_eq!(stepper.ready(), ["worker", "napper"]);
/// ```
#[derive(Debug)]
pub struct Stepper {
    _entered: EnterGuard<'static>,
    executor: Executor,
    clock: ManualClock,
}

impl Stepper {
    /// A stepper on a [fair](Executor::fair) executor.
    pub fn fair() -> Self {
        Self::new(Executor::builder())
    }

    /// A stepper on an [exclusive](Executor::exclusive) executor.
    pub fn exclusive() -> Self {
        Self::new(Executor::builder().exclusive())
    }

    fn new(builder: ExecutorBuilder) -> Self {
        let clock = ManualClock::new();
        let builder = builder.unhandled_panic(UnhandledPanic::Unwind);
        let executor = builder.clock(clock.clone()).build();
        Self {
            _entered: executor.enter_unbounded(),
            executor,
            clock,
        }
    }

    /// The executor, to run it further than one step or to dump its tasks.
    pub fn executor(&self) -> &Executor {
        &self.executor
    }

    /// Adds a named task at the back of the root queue.
    #[track_caller]
    pub fn spawn<F: Future + 'static>(
        &self,
        name: impl AsRef<str>,
        future: F,
    ) -> JoinHandle<F::Output> {
        let builder = task::Builder::new().name(name);
        builder.spawn_in(&self.executor.root(), future)
    }

    /// The tasks that could run next, starting with the one that production would run. It leaves
    /// out those that a priority, a pause or an exclusive queue holds back.
    #[track_caller]
    pub fn ready(&self) -> Vec<String> {
        let keys = runnable(&self.executor.start("Stepper::ready"), usize::MAX);
        keys.into_iter().map(name_at).collect()
    }

    /// Polls the task that production would poll next, if any is ready.
    ///
    /// # Panics
    /// If the task does, and its handle has been dropped.
    #[track_caller]
    pub fn step(&self) -> Option<Step> {
        let run = self.executor.start("Stepper::step");
        runnable(&run, 1).first().map(|&key| poll(&run, key))
    }

    /// Polls the first [ready](Self::ready) task of this name, out of turn.
    ///
    /// # Panics
    /// If there is none, and as [`step`](Self::step) does.
    #[track_caller]
    pub fn step_task(&self, name: impl AsRef<str>) -> Step {
        let name = name.as_ref();
        let run = self.executor.start("Stepper::step_task");
        let keys = runnable(&run, usize::MAX);
        if let Some(&key) = keys.iter().find(|&&key| name_at(key) == name) {
            return poll(&run, key);
        }
        let mut strips = run
            .executor()
            .root()
            .survey()
            .into_iter()
            .flat_map(|it| it.strips);
        let why = match strips.find(|strip| name_of(&strip.leaf) == name) {
            None => "no live task has that name",
            Some(strip) if strip.state == TaskState::Blocked => "it is blocked",
            Some(strip) if strip.leaf.is_paused() => "its group is paused",
            Some(_) => "a higher priority or an exclusive queue holds it back",
        };
        let ready: Vec<String> = keys.into_iter().map(name_at).collect();
        panic!("cannot step {name:?}: {why}; the ready tasks are {ready:?}")
    }

    /// Moves the clock forward in one jump. The tasks whose timers come due are then ready, in the
    /// order of their deadlines. None is polled.
    #[track_caller]
    pub fn advance(&self, duration: Duration) {
        let run = self.executor.start("Stepper::advance");
        self.clock.advance(duration);
        run.executor().timers().fire_due();
    }
}

fn runnable(run: &Run<'_>, limit: usize) -> Vec<Key> {
    run.executor().root().drop_killed();
    run.executor().timers().fire_due();
    run.executor().collect_outside_work(Duration::ZERO);
    let mut keys = Vec::new();
    run.executor().root().visit_runnable(|strip| {
        keys.extend(strip.may_run.then_some(strip.key));
        keys.len() < limit
    });
    keys
}

fn name_at(key: Key) -> String {
    name_of(&Leaf::at(key))
}

fn name_of(leaf: &Leaf) -> String {
    let name = leaf.name.as_deref();
    name.map_or_else(|| leaf.id.to_string(), str::to_owned)
}

fn poll(run: &Run<'_>, key: Key) -> Step {
    let leaf = Leaf::at(key);
    let burst = Burst {
        limit: 1,
        target: Some(key),
        ..Burst::default()
    };
    let outcome = run.burst(burst).outcome;
    let panicked = leaf
        .task
        .as_ref()
        .is_some_and(TaskRef::has_unreceived_panic);
    Step {
        name: name_of(&leaf),
        ending: match outcome {
            Outcome::Blocked => Ending::Blocked,
            Outcome::Yielded | Outcome::Spent => Ending::Yielded,
            Outcome::Ended if panicked => Ending::Panicked,
            Outcome::Ended => Ending::Ended,
        },
    }
}

/// One poll that a [`Stepper`] made. `Display` gives the name, then `waits`, `yields`, `ends` or
/// `panics`.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Step {
    name: String,
    ending: Ending,
}

impl Step {
    /// The task that ran.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How its poll ended.
    pub fn ending(&self) -> Ending {
        self.ending
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.ending.verb())
    }
}
