//! What goes into a run.

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::boots::{Reboot, Stop};
use super::census::Census;
use super::process::{Aim, ProcessRules};
use super::schedule::{Deviation, Format, PollId};

/// A run picks among this many strips, those nearest the front, so that a step takes bounded time
/// however many are ready.
pub const WINDOW: usize = 128;

/// An exhaustive search holds no task for more steps than this. Behind a spin, each step more would
/// be another schedule, up to the step limit.
pub const LONGEST_LISTED_HOLD: usize = 1000;

/// How to make one run.
#[derive(Clone, Debug)]
pub struct Plan {
    pub method: Method,
    pub rules: Rules,
    /// The seed of `sim::random`.
    pub random_seed: u64,
    /// A run that gets this far is given up, as no use to the shrinker.
    pub give_up_at: usize,
    /// For the final replay: the steps whose waits the report may place.
    pub traced_steps: Option<BTreeSet<usize>>,
    /// For a process that has died: it ends after this many steps and answers, just before that.
    pub last_event: Option<u64>,
    /// The sites of accesses that look plain to the harness, and are volatile.
    pub volatile_sites: Vec<u32>,
    /// For a boot after the first.
    pub reboot: Option<Reboot>,
}

impl Plan {
    pub fn new(method: Method, rules: Rules, random_seed: u64) -> Self {
        Self {
            method,
            rules,
            random_seed,
            give_up_at: usize::MAX,
            traced_steps: None,
            last_event: None,
            volatile_sites: Vec::new(),
            reboot: None,
        }
    }
}

/// How a run makes its choices.
#[derive(Clone, Debug)]
pub enum Method {
    /// As production does, but for these.
    Replay(Vec<Deviation>),
    /// As production does, but for these, last first. The record lists every choice.
    Path(Vec<Branch>),
    Random {
        method: RandomMethod,
        seed: u64,
        census: Arc<Census>,
    },
    /// As `base` does, with preemptions.
    Preempting {
        base: Box<Self>,
        aim: Aim,
        seed: u64,
    },
    /// As `base` does, but a task resumes on another worker with a chance of 1 in `one_in`.
    Moving {
        base: Box<Self>,
        one_in: u32,
        seed: u64,
    },
    /// As `base` does, but each load that may be stale is, with a chance of 1 in `one_in`. So for stores.
    Weak {
        base: Box<Self>,
        one_in: u32,
        seed: u64,
    },
    /// As `base` does, with a stop for each boot in turn.
    Stopping {
        base: Box<Self>,
        stops: Vec<Stop>,
        seed: u64,
    },
    /// As `base` does, but each fault that the rules allow has a chance of 1 in `one_in`, up to a few.
    Faulty {
        base: Box<Self>,
        one_in: u32,
        seed: u64,
    },
    /// As an earlier run that had these deviations, with the preemptions of one of its gaps.
    AtGap {
        deviations: Vec<Deviation>,
        points: Vec<PollId>,
        /// Whether the stopped strips then take turns, with one operation each.
        in_step: bool,
    },
    /// As a run of an old release's search did. Only `format_one` knows what this holds. The record
    /// lists every choice.
    FormatOne(Arc<dyn Any + Send + Sync>),
}

impl Method {
    /// Whether the record must list the run's choices.
    pub fn needs_forks(&self) -> bool {
        matches!(self, Self::Path(_) | Self::FormatOne(_))
    }
}

#[derive(Clone, Copy, Debug)]
pub enum RandomMethod {
    Urw,
    Pos,
    Pct { depth: u32 },
    Uniform,
}

/// The option to take at one of a run's choices, which are counted from 0.
#[derive(Clone, Copy, Debug)]
pub struct Branch {
    pub choice: usize,
    pub option: u32,
}

/// The options that each run consults.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    pub format: Format,
    pub max_steps: usize,
    /// How late a ready task, or bytes in flight, may be.
    pub jitter: Duration,
    /// Time passes after this many polls in a row. Set once tasks have been seen to spin for ever.
    pub spin_patience: Option<u32>,
    pub foreign_wait: Duration,
    pub time_passes: bool,
    pub spurious_polls: bool,
    pub new_wakers: bool,
    pub forbids_leaks: bool,
    /// Present if the run is a whole process.
    pub process: Option<ProcessRules>,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            format: Format::Two,
            max_steps: 1_000_000,
            jitter: Duration::ZERO,
            spin_patience: None,
            foreign_wait: Duration::from_millis(200),
            time_passes: false,
            spurious_polls: false,
            new_wakers: false,
            forbids_leaks: false,
            process: None,
        }
    }
}
