//! One schedule of a test: the simulation of a whole process, with every thread in it.
//!
//! # The model
//!
//! 1. The threads are real, but only the one that holds its baton runs. The forest, which has the
//!    queues of every executor, moves with the baton. So every wake is local.
//! 2. A run is a series of *steps*. A step is one poll of a task, or what a thread does until it
//!    blocks. Either ends early if its thread blocks, spins or is preempted.
//! 3. The replaced functions of libc call in here. A futex, a join or a sleep takes the thread off
//!    the ready queue (`threads.rs`). An executor waits until one of its tasks is picked
//!    (`director.rs`). A call on a descriptor may wait for its readiness (`readiness.rs`). An atomic
//!    operation or a call may preempt the thread (`preemption.rs`).
//! 4. The thread that stops lists what could run next, asks the search to pick, and gives the baton
//!    to the thread that takes that step (`scheduler.rs`).
//! 5. With nothing ready, the clock jumps to the next deadline. With no deadline, the run is a
//!    deadlock (`timers.rs`).
//! 6. However the run ends, its record goes to the command and the process exits (`end.rs`).
//! 7. A test that allows power cuts may be stopped at a call on its disk. The run then goes on in
//!    another process (`boots.rs`).
//!
//! Those files hold the methods of [`Process`]. Its state is in [`parts`].
//!
//! # Rules
//!
//! A. **No borrow is held across a switch of threads**, as the next thread uses the same cells.
//! B. **Any allocation may call back in here**, as the test's allocator may make atomic operations
//!    or read the clock. So our own work is done under [`Process::mark_inside`].
//! C. **A run and its replay allocate alike on the program's heap.** Work that only one of them
//!    does is done under [`Process::use_second_heap`].
//!
//! # Known gaps
//!
//! Without `--weak-memory` (`memory.rs`), memory is sequentially consistent. Threads do not switch between
//! plain reads and writes, nor at an atomic operation that was compiled without instrumentation, as
//! those in C or in std's precompiled code are. A thread that blocks in the kernel stops them all.
//! A child process, or a call that is not modelled, ends the run with no verdict.

#![deny(unsafe_code)]

mod boots;
mod director;
mod end;
mod faults;
mod job_names;
#[cfg(runq_weak)]
mod memory;
mod parts;
mod preemption;
mod readiness;
mod readings;
mod scheduler;
mod threads;
mod timers;
mod tracing;

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

pub use parts::clock::start_time;
pub use parts::threads::ThreadNumber;
pub use parts::touches::{Effect, Touch, Touched};
use runq_exec_core::seam::on_exit;
use runq_exec_core::seam::runtime::is_forest_in_use;
use runq_exec_search::model::{Clocks, OUTSIDE, Plan, ProcessRules, StableId};
use runq_exec_sim::run::{DeviationLog, Recorder, Simulation, is_printing_panic};
use runq_exec_sim::world::MAY_HAVE_DISKS;

use self::parts::boot::Boot;
use self::parts::clock::Clock;
use self::parts::contention::{Contention, Point};
use self::parts::executors::KnownExecutors;
use self::parts::faults::FaultLog;
use self::parts::findings::Findings;
use self::parts::locks::LockLog;
use self::parts::order::Order;
use self::parts::reactor::Reactor;
use self::parts::steps::Steps;
use self::parts::threads::Threads;
use self::parts::touches::OpenFiles;
use self::parts::wall_clock::WallClock;
use crate::descriptors::file::State;
use crate::descriptors::{Countdown, Descriptors};

/// A store may name its files by the second, and no machine starts within one.
const TIME_TO_BOOT: Duration = Duration::from_secs(1);

pub struct Process {
    simulation: Rc<Simulation>,
    rules: ProcessRules,
    threads: Threads,
    executors: KnownExecutors,
    clock: Clock,
    pub wall_clock: WallClock,
    steps: Steps,
    boot: Boot,
    #[cfg(runq_weak)]
    weak: parts::weak_memory::WeakMemory,
    faults: RefCell<FaultLog>,
    findings: Findings,
    contention: RefCell<Contention>,
    pub descriptors: Descriptors,
    pub open_files: OpenFiles,
    /// Changes whenever a lock on a file may have been released.
    pub file_locks: State,
    reactor: Reactor,
    /// The timer that sends `SIGALRM`.
    pub alarm: Cell<Countdown>,
    /// In the final replay only.
    locks: Option<RefCell<LockLog>>,
    /// The point after the atomic operation that is being made.
    next_point: Cell<Option<Point>>,
    /// Whether the running thread is doing our work, and not the test's.
    is_inside: Cell<bool>,
}

impl Process {
    /// Begins the run, on libtest's main thread. The next thread to start is the test's.
    /// `inherited` has the real sockets that are open. `read_clocks` calls [`clocks`](Self::clocks) on the result.
    pub fn begin(
        mut plan: Plan,
        inherited: Vec<i32>,
        read_clocks: fn() -> Option<Clocks>,
    ) -> Rc<Self> {
        let rules = plan.rules.process.unwrap_or_default();
        let (seed, last_event) = (plan.random_seed, plan.last_event);
        let earlier_time = plan.reboot.as_ref().map(|it| it.time);
        let boot = Boot::new(plan.reboot.take());
        #[cfg(runq_weak)]
        let weak = parts::weak_memory::WeakMemory::new(std::mem::take(&mut plan.volatile_sites));
        let log = Arc::new(DeviationLog::new(None, None, plan.rules));
        let simulation = Simulation::new(plan, log);
        let is_traced = simulation.is_final_replay();
        simulation.recorder.borrow_mut().read_clocks = is_traced.then_some(read_clocks);
        let process = Rc::new(Self {
            rules,
            threads: Threads::new(seed, boot.number),
            executors: KnownExecutors::default(),
            clock: Clock::new(simulation.clone(), rules, seed),
            wall_clock: WallClock::new(rules.date),
            faults: RefCell::default(),
            steps: Steps::new(simulation.clone(), last_event),
            boot,
            #[cfg(runq_weak)]
            weak,
            findings: Findings::default(),
            contention: RefCell::default(),
            descriptors: Descriptors::new(&simulation, inherited),
            open_files: OpenFiles::default(),
            file_locks: State::default(),
            reactor: Reactor::default(),
            alarm: Cell::default(),
            locks: is_traced.then(RefCell::default),
            next_point: Cell::new(None),
            is_inside: Cell::new(false),
            simulation,
        });
        (process.simulation.harness).get_or_init(|| Rc::<Self>::downgrade(&process));
        if MAY_HAVE_DISKS {
            (process.simulation.world.storage.disks)
                .get_or_init(|| Rc::<Self>::downgrade(&process));
        }
        if let Some(time) = earlier_time {
            process.clock.add_drift(time + TIME_TO_BOOT);
            process.use_second_heap().roster.tasks[OUTSIDE].id =
                StableId::of_boot(process.boot.number);
        }
        process.add_thread(Box::leak(Box::default()));
        process.threads.running().slot.take();
        process.install();
        process
    }

    /// Has the calling thread's executors and runtimes call this process, for the rest of its life.
    fn install(self: &Rc<Self>) {
        runq_bridge::install(Rc::<Self>::downgrade(self));
        std::mem::forget((self.simulation).install(Rc::<Self>::downgrade(self), self.clone()));
    }

    /// Sets `is_inside`, while the result lives. Inside, the thread is never preempted, and reading
    /// the clock takes no time. Every switch of threads is made inside.
    fn mark_inside(&self, is_inside: bool) -> impl Drop {
        let before = self.is_inside.replace(is_inside);
        on_exit(move || self.is_inside.set(before))
    }

    /// While the result lives, nothing is allocated on the program's heap (rule C). Any borrow of
    /// the recorder has that effect, which covers what the recorder itself allocates.
    fn use_second_heap(&self) -> RefMut<'_, Recorder> {
        self.simulation.recorder.borrow_mut()
    }

    pub fn is_using_second_heap(&self) -> bool {
        self.simulation.recorder.try_borrow_mut().is_err()
    }

    #[cfg(not(runq_weak))]
    #[inline(always)]
    pub fn note_order(&self, _: Order) {}

    /// Whether the running code is the test's own. A waker that we call is not.
    #[inline]
    fn is_in_test(&self) -> bool {
        !self.is_inside.get() && !is_printing_panic()
    }

    /// Whether the running thread may be stopped where it is (rules A and B).
    fn may_switch(&self) -> bool {
        !self.is_inside.get() && !self.is_using_second_heap() && !is_forest_in_use()
    }
}
