//! One run of a test: its state, and its set-up and teardown.

use std::backtrace::Backtrace;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::panic::resume_unwind;
use std::rc::{Rc, Weak};

use super::network::{Plugged, World};
use super::options::Rules;
use super::panics::{self, Capture, Caught};
use super::record::{Cause, Event, Record, Stranded, Wait};
use super::roster::{OUTSIDE, Roster, TaskIndex};
use super::strategy::{Ready, Strategy};
use super::watchdog::Watchdog;
use crate::choice::{self, Chooser};
use crate::executor::director::{self, Director};
use crate::executor::{Budget, Executor};
use crate::runq::choosing::observe_waker_clones;
use crate::runq::{Runq, StripView, TaskState, WaitNote};
use crate::time::{Instant, ManualClock, Simulated};
use crate::unwind::{FirstPanic, Payload, catch, discard};

/// The most polls for tasks to end by themselves, before they count as leaked.
const POLLS_TO_WIND_DOWN: usize = 10_000;
/// One poll of a `select!` clones its waker for each branch.
const BACKTRACES_PER_STEP: usize = 8;

pub(super) type Test<'a> = dyn FnMut() -> Result<(), Cause> + 'a;

/// How to make one run.
pub(super) struct Plan {
    pub strategy: Box<dyn Strategy>,
    pub rules: Rules,
    pub random_seed: u64,
    /// A run that gets this far is given up, as no use to the shrinker.
    pub give_up_at: usize,
    /// For the final replay: the steps whose waits the report will place.
    pub traced_steps: Option<BTreeSet<usize>>,
}

/// A run that is under way.
pub(super) struct Simulation {
    pub rules: Rules,
    pub clock: ManualClock,
    pub began: Instant,
    pub random_seed: u64,
    pub give_up_at: usize,
    pub traced_steps: Option<BTreeSet<usize>>,
    pub watchdog: Rc<Watchdog>,
    pub world: World,
    /// Never borrowed while a user's code runs.
    pub state: RefCell<State>,
}

pub(super) struct State {
    pub strategy: Box<dyn Strategy>,
    pub roster: Roster,
    pub record: Record,
    /// The task that questions are put to.
    pub current: TaskIndex,
    /// The queue in which a pool's own future waits, outside the executor's tree.
    pub aside: Option<Runq>,
    pub yields_in_a_row: u32,
    /// Set until the wakes that a blocking job posted have been collected.
    pub job_has_run: bool,
    /// Set when the run has failed or been given up. Executors then unwind rather than go on.
    pub is_over: bool,
    pub ready: Vec<Ready>,
}

/// The payload with which an executor unwinds to the end of a run that is over.
struct RunIsOver;

thread_local!(static CURRENT: RefCell<Weak<Simulation>> = const { RefCell::new(Weak::new()) });

pub(super) fn current() -> Option<Rc<Simulation>> {
    CURRENT
        .try_with(|current| current.borrow().upgrade())
        .ok()?
}

/// Fills the thread's seams, and restores them when dropped.
struct Installed {
    simulation: Weak<Simulation>,
    chooser: Option<Rc<dyn Chooser>>,
    director: Option<Weak<dyn Director>>,
    clone_observer: Option<fn()>,
    time: Option<Simulated>,
    _network: Plugged,
    _panics: Capture,
}

impl Installed {
    fn new(simulation: &Rc<Simulation>) -> Self {
        let (weak, is_final) = (Rc::downgrade(simulation), simulation.is_final_replay());
        Self {
            simulation: CURRENT.replace(weak.clone()),
            chooser: choice::install(Some(simulation.clone())),
            director: director::install(Some(weak)),
            clone_observer: observe_waker_clones(is_final.then_some(trace_waker_clone)),
            time: Simulated::install(Some(Simulated::new(simulation.clock.clone()))),
            _network: Plugged::new(Rc::downgrade(simulation)),
            _panics: Capture::begin(is_final),
        }
    }
}

impl Drop for Installed {
    fn drop(&mut self) {
        CURRENT.set(std::mem::take(&mut self.simulation));
        choice::install(self.chooser.take());
        director::install(self.director.take());
        observe_waker_clones(self.clone_observer);
        Simulated::install(self.time.take());
    }
}

pub(super) fn run(plan: Plan, watchdog: &Rc<Watchdog>, test: &mut Test<'_>) -> Record {
    let clock = ManualClock::new();
    let simulation = Rc::new(Simulation {
        rules: plan.rules,
        began: clock.now(),
        clock,
        random_seed: plan.random_seed,
        give_up_at: plan.give_up_at,
        traced_steps: plan.traced_steps,
        watchdog: watchdog.clone(),
        world: World::default(),
        state: RefCell::new(State {
            strategy: plan.strategy,
            roster: Roster::new(),
            record: Record::with_room(),
            current: OUTSIDE,
            aside: None,
            yields_in_a_row: 0,
            job_has_run: false,
            is_over: false,
            ready: Vec::with_capacity(8),
        }),
    });
    let _installed = Installed::new(&simulation);
    let result = catch(test);
    let closed = catch(|| simulation.world.close());
    simulation.conclude(result.and_then(|verdict| closed.map(|()| verdict)))
}

/// Blocks on the test's future. Nothing is dropped while unwinding, where a destructor's panic would
/// abort the process.
pub(super) fn to_its_end<F: Future>(executor: &Executor, test: impl FnOnce() -> F) -> F::Output {
    let mut panic = FirstPanic::default();
    let entered = executor.enter();
    let mut future = Box::pin(test());
    let output = panic.guard(|| executor.block_on(future.as_mut()));
    panic.guard(|| drop(future));
    drop(entered);
    panic.resume();
    if current().is_some_and(|simulation| simulation.rules.forbids_leaks) {
        executor.tick(Budget::Polls(POLLS_TO_WIND_DOWN));
    }
    output.expect("only a panic leaves no output")
}

fn trace_waker_clone() {
    let Some(simulation) = current() else { return };
    let Ok(mut state) = simulation.state.try_borrow_mut() else {
        return;
    };
    let step = state.record.steps.len().wrapping_sub(1);
    let traced = simulation.traced_steps.as_ref();
    if state.current != OUTSIDE && traced.is_some_and(|steps| steps.contains(&step)) {
        let backtraces = state.record.backtraces.entry(step).or_default();
        if backtraces.len() == BACKTRACES_PER_STEP {
            drop(backtraces.remove(0));
        }
        backtraces.push(Backtrace::force_capture());
    }
}

impl Simulation {
    pub fn is_final_replay(&self) -> bool {
        self.traced_steps.is_some()
    }

    /// Adds a line to the report's schedule. `text` is called in the final replay only.
    pub fn note(&self, text: impl FnOnce() -> String) {
        if self.is_final_replay() {
            let event = Event::Note(text());
            self.state.borrow_mut().log(event);
        }
    }

    /// Ends the run, with a failure unless it is being given up.
    pub fn abandon(&self, cause: Option<Cause>) -> ! {
        self.state.borrow_mut().end(cause);
        resume_unwind(Box::new(RunIsOver))
    }

    /// The tasks that are alive, under `root` or waiting aside as a pool's own future does.
    pub fn stranded(&self, root: &Runq) -> Vec<Stranded> {
        let State { roster, aside, .. } = &mut *self.state.borrow_mut();
        roster.credit_births(OUTSIDE);
        let queues = aside.iter().chain([root]).flat_map(Runq::survey);
        let mut strips: Vec<StripView> = queues.flat_map(|queue| queue.strips).collect();
        strips.retain(|strip| matches!(strip.state, TaskState::Ready | TaskState::Blocked));
        strips.sort_by_key(|strip| strip.leaf.id);
        let identify = |strip: &StripView| {
            let known = roster.find(strip.leaf.key, strip.leaf.id);
            known.unwrap_or_else(|| roster.enrol(strip.leaf.key))
        };
        let tasks: Vec<TaskIndex> = strips.iter().map(identify).collect();
        let by_id = roster.index_by_id();
        let wait = |note| match note {
            WaitNote::Tag(made_at) => Wait::Tag(made_at),
            WaitNote::Task(id) => Wait::Task(by_id.get(&id).copied()),
            WaitNote::JoinSet(_) => Wait::JoinSet,
            WaitNote::Group(joined_at) => Wait::Group(joined_at),
            WaitNote::Io { descriptor, .. } => Wait::Descriptor(descriptor),
            WaitNote::SimulatedSocket { .. } => Wait::Socket,
            WaitNote::Timer(_) => Wait::Timer,
        };
        let describe = |(strip, task): (&StripView, TaskIndex)| Stranded {
            task,
            is_ready: strip.state == TaskState::Ready,
            is_paused: strip.leaf.is_paused(),
            waits: strip.waits.into_iter().flatten().map(wait).collect(),
        };
        strips.iter().zip(tasks).map(describe).collect()
    }

    fn conclude(&self, result: Result<Result<(), Cause>, Payload>) -> Record {
        let mut state = self.state.borrow_mut();
        state.take_panics(OUTSIDE);
        let (cause, payload) = match result {
            Ok(verdict) => (verdict.err(), None),
            Err(payload) => (Some(state.blame(&payload)), Some(payload)),
        };
        let cause = cause.or_else(|| state.unheard_panic());
        state.end(cause);
        let mut record = std::mem::take(&mut state.record);
        record.tasks = std::mem::take(&mut state.roster.tasks);
        record.tasks.iter_mut().for_each(|task| task.cell = None);
        record.elapsed = self.clock.now() - self.began;
        // A payload's destructor may yet ask a question.
        state.roster = Roster::new();
        drop(state);
        discard(payload);
        record
    }
}

impl State {
    pub fn log(&mut self, event: Event) {
        self.record.events.push((self.record.steps.len(), event));
    }

    /// The first cause stands. A panic that nobody heard comes before any that it may have led to.
    pub fn end(&mut self, cause: Option<Cause>) {
        if !std::mem::replace(&mut self.is_over, true) {
            self.record.cause = cause.map(|cause| self.unheard_panic().unwrap_or(cause));
        }
    }

    /// Lays the panics since the last call at the door of `task`. True if there were any.
    #[inline]
    pub fn take_panics(&mut self, task: TaskIndex) -> bool {
        let any = panics::any();
        if any {
            self.record_panics(task);
        }
        any
    }

    #[cold]
    fn record_panics(&mut self, task: TaskIndex) {
        let blamed = panics::take().into_iter().map(|caught| (task, caught));
        self.record.panics.extend(blamed);
    }

    fn unheard_panic(&self) -> Option<Cause> {
        let tasks = &self.roster.tasks;
        let task = tasks.iter().position(|task| task.panicked_unheard())?;
        let panics = self.record.panics.iter();
        // A destructor's panic is laid at the door of whoever was running.
        let own = panics.clone().rfind(|(culprit, _)| *culprit == task);
        let caught = own.or(panics.last()).map(|(_, caught)| caught.clone());
        let unknown = || Caught::new(&(), None);
        Some(Cause::Panic(task, caught.unwrap_or_else(unknown)))
    }

    /// Finds the panic that began an unwinding out of the test.
    fn blame(&self, payload: &Payload) -> Cause {
        let escaped = Caught::new(&**payload, None);
        let is_it = |(_, caught): &&(TaskIndex, Caught)| caught.message == escaped.message;
        let found = self.record.panics.iter().rfind(is_it).cloned();
        let last_polled = self.record.steps.last().map(|step| step.task as usize);
        let (task, caught) = found.unwrap_or((last_polled.unwrap_or(OUTSIDE), escaped));
        Cause::Panic(task, caught)
    }
}
