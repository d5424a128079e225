//! What plans and records have besides, when a run is a whole process.

use std::time::Duration;

use super::fault_classes::FaultClasses;
use super::schedule::PollId;

/// The options of such a run. Tokens hold the first nine.
#[derive(Clone, Copy, Debug, Default)]
pub struct ProcessRules {
    /// Whether every tokio runtime is taken to be a multi-thread one.
    pub multi_thread: bool,
    pub preempts: bool,
    /// Whether each reading of the clock takes a microsecond, files' times follow the clock, and
    /// hangs and spins are detected early. Only an earlier release's token lacks this.
    pub is_paced: bool,
    /// Whether the clock runs ever faster during a long spin.
    pub hurries: bool,
    /// Whether a task resumes on the worker that last polled it, unless it is moved. Without this,
    /// as in an earlier release's token, it takes whichever worker is at hand.
    pub keeps_workers: bool,
    /// Whether descriptors were simulated where the run was made. Without this, as in an earlier
    /// release's token, loopback holds no more than a link between hosts, and a backlog has no limit.
    pub has_descriptors: bool,
    /// Whether a load may be stale, and a data race fails the run.
    pub is_weak: bool,
    /// The date at which the run begins, in seconds since 1970. Zero in a token that needs none.
    pub date: u64,
    /// Whole seconds of virtual time. A run that only goes on ticking after that is a livelock.
    pub horizon: Option<Duration>,
    /// Whether the test is a `#[runq_exec::test]`, and the other rules include its options.
    pub is_native: bool,
    /// Whether libtest runs several tests in it.
    pub is_together: bool,
    /// Whether the final replay prints its panics, which its report has too.
    pub prints_panics: bool,
    /// Whether it allocates more than it needs to, which shows up a test that counts allocations.
    pub wastes_memory: bool,
    /// A replay allows those that its deviations need.
    pub faults: FaultClasses,
    /// The classes that the code under test could meet itself, in the first schedule.
    pub under_test: FaultClasses,
}

impl ProcessRules {
    /// The horizon of later schedules if the first took no time. It is longer otherwise.
    pub const HORIZON: Duration = Duration::from_secs(60 * 60);
    /// With no horizon, how long a test may wait beside ticking timers with no timer of its own.
    pub(crate) const FIRST_PATIENCE: Duration = Duration::from_secs(5 * 60);

    /// How long nothing but ticking may go on, once no longer timer is left to wait for.
    pub fn patience(&self) -> Duration {
        let later =
            |horizon: Duration| horizon.saturating_sub(Self::HORIZON) + Duration::from_secs(60);
        self.horizon.map_or(Self::FIRST_PATIENCE, later)
    }
}

/// How much of a run can depend on its seed.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum SeedUse {
    #[default]
    None,
    /// It made one of std's hash maps.
    HashOrder,
    /// It read a clock, or drew a random number.
    Any,
}

/// Where an atomic operation is, as two return addresses counted from the start of the program.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct AtomicSite {
    /// The innermost in the workspace's own code, or zero.
    pub line: u32,
    /// The innermost outside std.
    pub caller: u32,
    pub moment: Moment,
}

/// When, around an operation, a preemption comes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Moment {
    Before,
    After,
    /// It has started a task or a thread, which may run at once.
    Spawned,
}

/// How far an atomic operation is from the workspace's own code.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Distance {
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

/// A place between two operations of one step, and a way to get another strip to run there.
pub struct Gap {
    pub kind: GapKind,
    /// Where to preempt. The strips go on in this order, once nothing else can run.
    pub points: Vec<PollId>,
}

/// What a gap has in common with others like it, in any run.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct GapKind {
    /// A gap between two of the workspace's lines is in the workspace, whatever those lines call.
    pub distance: Distance,
    pub follows: Follows,
    pub rival: Rival,
    /// The operations on each side. The second is absent if it was not contested.
    pub sites: (AtomicSite, Option<AtomicSite>),
    /// How many other contested addresses the first site had touched before this one.
    pub earlier_addresses: u8,
}

/// What comes just before a gap. The first is the likeliest to begin a race.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Follows {
    Read,
    Write,
    Spawn,
    /// The step's last contested operation, which was a write.
    LastWrite,
}

/// What is done with the strip that is to run in a gap.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rival {
    /// It came later, and needs no help.
    Free,
    /// It came earlier, so it is held until the gap opens.
    Held,
    /// It came later, and is stopped half way in its turn.
    Stopped,
    /// It is one of several that come to the same gap. All are stopped there, and go on in step.
    Crowd,
}

/// The operations before which a run preempts.
#[derive(Clone, Debug, Default)]
pub struct Aim {
    /// Each site, with how many of its operations come before.
    pub once: Vec<(AtomicSite, u32)>,
    /// Sorted. Any operation of these, with a chance of 1 in `one_in`.
    pub by_chance: Vec<AtomicSite>,
    pub one_in: u32,
    /// Sorted. Every operation of these.
    pub always: Vec<AtomicSite>,
}

/// How a process ended before its test did.
#[derive(Clone, PartialEq, Debug)]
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
