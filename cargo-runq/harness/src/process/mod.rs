//! A run that is a whole process, with every thread in it.
//!
//! A thread is a strip: its step runs until it blocks or is preempted. One that runs an executor
//! stands for that executor's ready tasks instead. Exactly one thread runs at a time, and the
//! forest goes with it, so that every wake is local. The harness of `cargo runq` sends each thread's
//! calls of libc here, and keeps all but the running thread away.

#![deny(unsafe_code)]

mod atomics;
mod clock;
mod contention;
mod end;
mod executors;
mod gaps;
mod idle;
mod job_names;
mod lock_tracing;
mod locks;
mod moves;
mod offers;
mod readings;
mod seams;
mod spins;
mod steps;
mod thread;
mod threads;
mod tracing;
mod waits;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};
use std::sync::Arc;

pub use contention::Operation;
pub use thread::{Baton, ThreadNumber};

use runq_exec_core::Runq;
use runq_exec_core::seam::runtime::DetachedForest;
use runq_exec_core::seam::{Key, on_exit, per_thread};
use runq_exec_core::tag::Tags;
use runq_exec_search::model::{Plan, ProcessRecord, ProcessRules, Record, TaskIndex};
use runq_exec_sim::run::Journal;
use runq_exec_sim::run::Simulation;

use self::clock::Clock;
use self::contention::{Contention, Point};
use self::locks::Ledger;
use self::thread::{KnownExecutor, Thread};

/// How often a run wastes memory, if it is asked to.
const MOST_WASTE: u64 = 20_000;

/// Whoever watches the process from outside.
pub trait Supervisor {
    /// Hears how many steps and deviations there have been, in case the process dies.
    fn note_events(&self, count: u64);

    /// The user's call into our crates that is under way, as if it were an atomic operation.
    fn locate_call(&self) -> Option<Operation> {
        None
    }

    /// Whether the call of libc that is under way is known to come from our own crates.
    fn is_own_call(&self) -> bool {
        false
    }

    /// A hash of the calls that are under way, out to the workspace's innermost. `None` in the
    /// allocator, or if the build cannot tell.
    fn hash_calls(&self) -> Option<u64> {
        None
    }

    /// Takes the record, and ends the process.
    fn end(&self, record: Record) -> !;
}

/// The simulation of this process.
pub struct Process {
    simulation: Rc<Simulation>,
    rules: ProcessRules,
    supervisor: &'static dyn Supervisor,
    clock: Clock,
    /// Holds the slots of the threads that are ready, or that wait for an executor's tasks.
    queue: Runq,
    threads: RefCell<Vec<Rc<Thread>>>,
    /// Those that have not ended.
    live: RefCell<BTreeMap<Key, Rc<Thread>>>,
    running: Cell<ThreadNumber>,
    /// Whether any thread but the harness's and the test's has been started.
    is_concurrent: Cell<bool>,
    executors: RefCell<Vec<Rc<KnownExecutor>>>,
    futexes: Tags<usize>,
    /// Between one thread and the next, this holds the forest.
    forest: DetachedForest,
    /// Set while the running thread is in here, where it is never preempted and time stands still.
    is_inside: Cell<bool>,
    /// The task whose step has begun and not ended.
    open_step: Cell<Option<TaskIndex>>,
    /// Counts the steps that were no spin.
    progress: Cell<u64>,
    /// The steps that long spins and late ticks count as, beyond those in the record.
    extra_steps: Cell<usize>,
    has_spent_budget: Cell<bool>,
    events: Cell<u64>,
    last_event: Option<u64>,
    wasted: Cell<u64>,
    contention: RefCell<Contention>,
    /// The point after the atomic operation that is being made.
    next_point: Cell<Option<Point>>,
    /// The place among the run's panics of the last that came out of the test's `block_on`.
    escaped_panic: Cell<Option<usize>>,
    findings: RefCell<ProcessRecord>,
    /// In the final replay only.
    locks: Option<RefCell<Ledger>>,
}

per_thread! {
    static CURRENT: RefCell<Weak<Process>> = RefCell::new(Weak::new());
}

impl Process {
    /// Begins the run, on the test harness's main thread. The next thread to start is the test's.
    pub fn begin(
        plan: Plan,
        supervisor: &'static dyn Supervisor,
        baton: &'static dyn Baton,
    ) -> Rc<Self> {
        let (rules, last_event) = (plan.rules.process.unwrap_or_default(), plan.last_event);
        let clock = Clock::new(Some(&plan));
        let journal = Arc::new(Journal::new(None, None, plan.rules));
        let simulation = Simulation::new(plan, journal);
        simulation.world.simulate_whole_process();
        let process = Rc::new(Self {
            locks: simulation.is_final_replay().then(RefCell::default),
            simulation,
            rules,
            supervisor,
            clock,
            queue: Runq::fair(),
            threads: RefCell::default(),
            live: RefCell::default(),
            running: Cell::new(ThreadNumber::HARNESS),
            is_concurrent: Cell::new(false),
            executors: RefCell::default(),
            futexes: Tags::new(),
            forest: DetachedForest::default(),
            is_inside: Cell::new(false),
            open_step: Cell::new(None),
            progress: Cell::new(0),
            extra_steps: Cell::new(0),
            has_spent_budget: Cell::new(false),
            events: Cell::new(0),
            last_event,
            wasted: Cell::new(0),
            contention: RefCell::default(),
            next_point: Cell::new(None),
            escaped_panic: Cell::new(None),
            findings: RefCell::default(),
        });
        (process.simulation.harness).get_or_init(|| Rc::<Self>::downgrade(&process));
        process.add_thread(baton);
        process.me().slot.take();
        process.install();
        process.trace_clocks();
        process
    }

    fn current() -> Option<Rc<Self>> {
        CURRENT.with(|current| current.borrow().upgrade())
    }

    /// Whether the running thread is making or recording a choice. What it allocates for that is
    /// not the same in a run and its replay.
    pub fn is_keeping_books(&self) -> bool {
        self.simulation.recorder.try_borrow_mut().is_err()
    }

    /// Allocates more than a preemption or a step would, wherever one could come.
    fn waste_memory_if_asked(&self) {
        if self.rules.wastes_memory && self.wasted.replace(self.wasted.get() + 1) < MOST_WASTE {
            let _books = self.simulation.recorder.try_borrow();
            std::hint::black_box([(); 32].map(|()| Vec::<u8>::with_capacity(4096)));
        }
    }

    /// Fills the calling thread's seams, for the rest of its life.
    fn install(self: &Rc<Self>) {
        CURRENT.with(|current| current.replace(Rc::downgrade(self)));
        runq_bridge::install(Rc::<Self>::downgrade(self));
        std::mem::forget((self.simulation).install(Rc::<Self>::downgrade(self), self.clone()));
    }

    /// The running thread.
    fn me(&self) -> Rc<Thread> {
        self.threads.borrow()[self.running.get().0].clone()
    }

    /// Sets `is_inside`, while the result lives.
    fn mark_inside(&self, is_inside: bool) -> impl Drop {
        let before = self.is_inside.replace(is_inside);
        on_exit(move || self.is_inside.set(before))
    }
}
