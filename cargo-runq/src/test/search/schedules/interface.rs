//! What the command asks of a search, and what it gets back.

use std::time::Duration;

use runq_exec_search::Failure;
use runq_exec_search::model::{Death, Plan, Record};

/// What to search, and how far.
#[derive(Debug)]
pub struct Request {
    /// The test's package, a space, and its path from its crate's name on.
    pub test: String,
    /// The seed of the search.
    pub seed: u64,
    /// The most schedules, in all shards together.
    pub schedules: Option<usize>,
    /// Whether fewer are enough, if little or nothing in the test could go otherwise.
    pub may_stop_early: bool,
    /// Whether every tokio runtime is taken to be a multi-thread one.
    pub multi_thread: bool,
    /// Whether the test's atomic operations are instrumented.
    pub preempts: bool,
    /// How late a ready task may be.
    pub jitter: Duration,
    /// Which part to run, from 0, and how many there are.
    pub shard: (usize, usize),
    /// A schedule to replay, in place of the search.
    pub token: Option<String>,
}

/// Makes the runs of one test.
pub trait Runs {
    /// Runs `plan` in a fresh process, on the files that the command found.
    fn run(&mut self, plan: &Plan, purpose: Purpose) -> Ran;

    /// Whether another schedule may start.
    fn has_time(&self) -> bool;

    /// Has later runs share nothing with earlier ones, as if another command made them.
    fn start_afresh(&mut self);

    /// Whether a run that passed has changed files, and the latest run is not one that passed.
    fn lacks_files_of_a_pass(&self) -> bool;
}

/// Why a run is made.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Purpose {
    /// The user sees what it prints. It may take as long as it needs.
    Shown,
    /// A schedule after the first. It is cut short if it outlasts the search's time by much.
    Search,
    /// It repeats or varies an earlier run.
    Repeat,
}

/// How a process ended.
#[derive(Debug)]
pub enum Ran {
    /// With a record.
    Whole(Box<Record>),
    /// Without one, after this many events.
    Died(Death, u64),
    /// It was killed, as it met this, which is not simulated.
    Unsimulated(String),
    /// It was killed, as the search's time was up.
    CutShort,
    /// The command is stopping.
    Stopped,
}

impl Ran {
    /// Whether it reached a verdict, for or against.
    pub fn has_verdict(&self) -> bool {
        matches!(self, Self::Whole(record) if !record.is_void())
    }

    /// Whether the test passed.
    pub fn has_passed(&self) -> bool {
        matches!(self, Self::Whole(record) if !record.is_void() && record.cause.is_none())
    }
}

/// What a search comes to.
#[derive(Debug)]
pub enum Finding {
    /// Every schedule passed.
    Passed,
    /// One failed, and the simulation is not to blame.
    Failed(Failure),
    /// Every schedule that was tried failed, so the simulation is to blame if real runs pass.
    FailedAlways(Failure),
    /// The first schedule passed, and failed when it was run again.
    Unrepeatable,
    /// The first schedule met this, which is not simulated.
    Unsimulated(String),
    /// The test searches itself.
    OwnSearch,
    /// The command is stopping.
    Stopped,
}

/// A finding, and what else a user should hear.
#[derive(Debug)]
pub struct Searched {
    /// The verdict.
    pub finding: Finding,
    /// The schedules that ran to one.
    pub schedules: usize,
    /// The schedules that were cut short, with none.
    pub cut_short: usize,
    /// The virtual time that the first schedule took.
    pub first_time: Duration,
    /// An address or name outside the test that a schedule tried to reach, and passed without.
    pub unreached: Option<String>,
    /// About this test.
    pub warnings: Vec<String>,
    /// Whether it has a current-thread runtime, whose tasks were kept in tokio's order.
    pub met_current_thread: bool,
}
