//! Searches the test suite's buggy programs, with the simulation and with shuttle.

#[path = "../../../../tests/tests/bugs/programs/mod.rs"]
#[allow(dead_code, reason = "the tests also check how each bug fails")]
mod programs;

use std::fs::File;
use std::io::stderr;
use std::os::fd::AsFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use programs::{Bug, RunqExec, Spawner, Version};
use rustix::stdio::dup2_stderr;
use shuttle::scheduler::{PctScheduler, RandomScheduler, Scheduler, UrwRandomScheduler};
use shuttle::{Config, FailurePersistence, Runner};

/// A search that has not failed after this many schedules has missed the bug.
pub const PATIENCE: usize = 1000;

struct Shuttle;

impl Spawner for Shuttle {
    // shuttle's URW tells tasks apart by where they are spawned.
    #[track_caller]
    fn spawn(task: impl Future<Output = ()> + 'static) -> impl Future<Output = ()> + 'static {
        let handle = shuttle::future::spawn_local(task);
        async { handle.await.unwrap() }
    }
}

/// The simulation, or one of shuttle's schedulers.
#[derive(Clone, Copy)]
pub enum Searcher {
    Sim,
    Random,
    Urw,
    Pct(usize),
}

/// The programs that both can run: shuttle has no clock.
pub fn names() -> Vec<&'static str> {
    Searcher::Sim.bugs().map(|bug| bug.name).collect()
}

impl Searcher {
    fn bugs(self) -> impl Iterator<Item = Bug> {
        let all = match self {
            Self::Sim => programs::all::<RunqExec>(),
            _ => programs::all::<Shuttle>(),
        };
        all.into_iter().filter(|bug| !bug.is_timed)
    }

    /// For each seed, the schedules up to and including the first that fails, if one does.
    pub fn schedules_to_fail(self, name: &str, seeds: u64) -> Vec<Option<usize>> {
        let bug = self.bugs().find(|bug| bug.name == name);
        let bug = bug.expect("no bug has that name");
        let search = |seed| self.search(bug, Version::Buggy, seed, PATIENCE);
        quietly(|| (0..seeds).map(search).collect())
    }

    /// Over one whole search of each corrected program.
    pub fn schedules_a_second(self, schedules: usize) -> f64 {
        let began = Instant::now();
        for bug in self.bugs() {
            let failed = self.search(bug, Version::Fixed, 0, schedules);
            assert_eq!(failed, None, "the fix of {} failed", bug.name);
        }
        (self.bugs().count() * schedules) as f64 / began.elapsed().as_secs_f64()
    }

    /// The number of the first schedule that fails.
    fn search(self, bug: Bug, version: Version, seed: u64, limit: usize) -> Option<usize> {
        let program = move || (bug.program)(version);
        match self {
            Self::Sim => {
                let sim = bug.sim().seed(seed).schedules(limit);
                let result = sim.shrink_time(Duration::ZERO).check(program);
                result.err().map(|failure| failure.schedules())
            }
            Self::Random => on_shuttle(RandomScheduler::new_from_seed(seed, limit), program),
            Self::Urw => on_shuttle(UrwRandomScheduler::new_from_seed(seed, limit), program),
            Self::Pct(depth) => {
                on_shuttle(PctScheduler::new_from_seed(seed, depth, limit), program)
            }
        }
    }
}

fn on_shuttle<F: Future>(
    scheduler: impl Scheduler + 'static,
    program: impl Fn() -> F + Send + Sync + 'static,
) -> Option<usize> {
    let runs = Arc::new(AtomicUsize::new(0));
    let counter = runs.clone();
    let test = move || {
        counter.fetch_add(1, Relaxed);
        shuttle::future::block_on(program());
    };
    let mut config = Config::new();
    config.failure_persistence = FailurePersistence::None;
    let search = AssertUnwindSafe(|| Runner::new(scheduler, config).run(test));
    catch_unwind(search).err().map(|_| runs.load(Relaxed))
}

/// Keeps the reports of thousands of intended failures off the screen. A panic hook would not do:
/// shuttle also prints a line of its own for each deadlock.
fn quietly<T>(work: impl FnOnce() -> T) -> T {
    let screen = stderr().as_fd().try_clone_to_owned();
    let screen = screen.expect("cannot copy standard error");
    let nowhere = File::create("/dev/null").expect("cannot open /dev/null");
    dup2_stderr(nowhere).expect("cannot silence standard error");
    let output = work();
    dup2_stderr(screen).expect("cannot restore standard error");
    output
}
