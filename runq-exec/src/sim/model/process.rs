//! What plans and records have besides, when a run is a whole process.

use std::time::Duration;

/// The options of such a run. Tokens hold the first three.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "internals", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct ProcessRules {
    /// Whether every tokio runtime is taken to be a multi-thread one.
    pub multi_thread: bool,
    pub preempts: bool,
    /// The date at which the run begins, in seconds since 1970. Zero in a token that needs none.
    pub date: u64,
    /// Whether the test is a `#[runq_exec::test]`, whose own options the other rules are.
    pub is_native: bool,
    /// Whether the final replay prints its panics, which its report has too.
    pub prints_panics: bool,
}

/// Where an atomic operation is, as two return addresses counted from the start of the program.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
#[cfg_attr(feature = "internals", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct AtomicSite {
    /// The innermost in the workspace's own code, or zero.
    pub line: u32,
    /// The innermost outside std.
    pub caller: u32,
    pub moment: Moment,
}

/// When, around an operation, a preemption comes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
#[cfg_attr(feature = "internals", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Moment {
    Before,
    After,
    /// It has started a task or a thread, which may run at once.
    Spawned,
}

/// How far an atomic operation is from the workspace's own code.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Distance {
    InWorkspace,
    /// In a dependency that the workspace's code has called.
    BelowWorkspace,
    Elsewhere,
}

impl AtomicSite {
    pub fn at(self, moment: Moment) -> Self {
        Self { moment, ..self }
    }

    pub fn distance(self) -> Distance {
        match self.line {
            0 => Distance::Elsewhere,
            line if line == self.caller => Distance::InWorkspace,
            _ => Distance::BelowWorkspace,
        }
    }
}

/// The operations before which a run preempts.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "internals", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Aim {
    /// Each site, with how many of its operations come before.
    pub once: Vec<(AtomicSite, u32)>,
    /// Sorted. Any operation of these, with a chance of 1 in `one_in`.
    pub by_chance: Vec<AtomicSite>,
    pub one_in: u32,
    /// Sorted. Every operation of these.
    pub always: Vec<AtomicSite>,
}

#[derive(Default)]
#[cfg_attr(feature = "internals", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct ProcessRecord {
    /// Why the run was broken off, with no verdict.
    pub exit: Option<Exit>,
    /// What it met that is outside the simulation, and may explain a failure.
    pub excuse: Option<String>,
    /// The sites that touched an address which another strip touched too, one of them writing. Each
    /// has the number of its operations.
    pub contested: Vec<(AtomicSite, u32)>,
    /// The sites that touched each such address.
    pub rivals: Vec<Vec<AtomicSite>>,
    /// A panic that nobody received, which tokio lets pass.
    pub lost_panic: Option<String>,
    /// Those that it started, with the test's own.
    pub threads: usize,
    pub read_date: bool,
    /// Whether it read a clock or drew a random number, and so depends on its seed.
    pub used_seed: bool,
    pub met_current_thread: bool,
    /// Whether it ran a current-thread runtime as a multi-thread one.
    pub forced_multi_thread: bool,
}

#[cfg_attr(feature = "internals", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Exit {
    /// It met this, which is not simulated.
    Unsimulated(String),
    /// The test searches itself.
    OwnSearch,
    /// The test is a `#[runq_exec::test]`, and must be run again with its options.
    Native(NativeOptions),
    /// The command is stopping.
    Stopped,
}

#[derive(Clone)]
#[cfg_attr(feature = "internals", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct NativeOptions {
    pub max_steps: usize,
    pub jitter: Duration,
    pub time_passes: bool,
    pub spurious_polls: bool,
    pub new_wakers: bool,
    pub forbids_leaks: bool,
}

/// How a process ended before its test did.
#[derive(Clone, PartialEq, Debug)]
#[cfg_attr(feature = "internals", derive(serde::Serialize, serde::Deserialize))]
pub enum Death {
    /// Of the signal with this number.
    Signal(i32),
    /// It called `exit` with this status.
    Exit(i32),
    /// One step outlasted this limit.
    Stuck(Duration),
    /// It came to hold more than this many bytes.
    Memory(u64),
}
