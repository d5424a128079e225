//! What became of a test.

use std::fmt;
use std::ops::Not;

use serde::Serialize;

use crate::shell::counted;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Passed,
    Failed,
    /// It failed, and the metadata lists it under `known`.
    Known,
    /// The test met something outside the simulation, so it ran once for real, and passed.
    Unsimulated,
    Ignored,
}

/// What is not skipped goes into the test's line of the report.
#[derive(Clone, Serialize)]
pub struct Verdict {
    pub outcome: Outcome,
    pub schedules: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deviations: Option<u64>,
    /// How many of those are stale reads, or stores that took effect early.
    #[serde(skip_serializing_if = "is_zero")]
    pub stale_reads: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The tests that ran in its process when it failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub with: Vec<String>,
    /// The command that replays `token`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub faults: Option<Faults>,
    /// Whether it is unsimulated, and that fails the run.
    #[serde(rename = "denied", skip_serializing_if = "Not::not")]
    pub is_denied: bool,
    /// The schedules that outlasted the search's time, and have no verdict.
    #[serde(skip_serializing_if = "is_zero")]
    pub cut_short: u64,
    /// What the test printed.
    #[serde(skip)]
    pub output: String,
    /// A failure's explanation.
    #[serde(skip)]
    pub report: String,
    /// Printed under the test's line.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Printed after the summary, once however many tests give it.
    #[serde(skip)]
    pub advice: Vec<String>,
}

/// What a search that passed has tried.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Coverage {
    /// The tests that ran in one process, if there were several.
    #[serde(skip_serializing_if = "is_zero")]
    pub tests: u64,
    /// The most of each in any schedule.
    pub tasks: u64,
    pub threads: u64,
    /// The distinct orders of steps.
    pub orders: u64,
    pub gaps_tried: u64,
    pub gaps_seen: u64,
    /// The points of the first schedule at which the power could be cut.
    #[serde(skip_serializing_if = "is_zero")]
    pub cut_points_tried: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub cut_points_seen: u64,
    /// Those of all schedules, with the stores that took effect before earlier ones.
    #[serde(skip_serializing_if = "is_zero")]
    pub stale_reads: u64,
    /// Whether the search could have changed anything.
    pub varies: bool,
    /// Whether it ended before it had tried what is most likely to fail.
    pub too_few: bool,
}

impl fmt::Display for Coverage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.varies {
            return write!(out, "nothing to vary");
        }
        let gaps = format!("{} of {}", self.gaps_tried, counted(self.gaps_seen, "gap"));
        let cut_points = counted(self.cut_points_seen, "cut point");
        let cut_points = match self.cut_points_tried == self.cut_points_seen {
            true => format!("all of {cut_points}"),
            false => format!("{} of {cut_points}", self.cut_points_tried),
        };
        let parts = [
            (self.tests > 0).then(|| format!("{} tests together", self.tests)),
            (self.tasks > 0).then(|| counted(self.tasks, "task")),
            Some(counted(self.threads, "thread")),
            Some(counted(self.orders, "order")),
            (self.gaps_seen > 0).then_some(gaps),
            (self.cut_points_seen > 0).then_some(cut_points),
            (self.stale_reads > 0).then(|| counted(self.stale_reads, "stale read")),
        ];
        write!(
            out,
            "{}",
            Vec::from_iter(parts.into_iter().flatten()).join(", ")
        )
    }
}

/// What `--faults` has done to a test.
#[derive(Clone, Serialize)]
pub struct Faults {
    /// In all its schedules.
    pub tried: u64,
    /// The schedules that passed as the test was told of a fault.
    pub told: u64,
    /// Those that were seen to be possible, and that the search ended too soon to try.
    pub untried: u64,
    /// Those of the first schedule that were left out, as they would try only the test's own calls.
    pub spared: u64,
    /// Those that a failure needs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub met: Vec<MetFault>,
    /// The same for failures that one mend would probably end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

#[derive(Clone, Serialize)]
pub struct MetFault {
    pub class: &'static str,
    pub action: String,
    /// As `file:line`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<String>,
}

impl Faults {
    pub fn has_none_to_try(&self) -> bool {
        self.tried + self.untried == 0
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.has_none_to_try() {
            return write!(out, "no fault to try");
        }
        write!(out, "{} tried", counted(self.tried, "fault"))?;
        let others = [
            (self.told, "told"),
            (self.untried, "left to try"),
            (self.spared, "spared in the test's own calls"),
        ];
        let mut others = others.iter().filter(|it| it.0 > 0);
        others.try_for_each(|(count, what)| write!(out, ", {count} {what}"))
    }
}

impl Verdict {
    pub fn new(outcome: Outcome, schedules: u64) -> Self {
        Self {
            outcome,
            schedules,
            kind: None,
            token: None,
            deviations: None,
            stale_reads: 0,
            reason: None,
            with: Vec::new(),
            replay: None,
            coverage: None,
            faults: None,
            is_denied: false,
            cut_short: 0,
            output: String::new(),
            report: String::new(),
            warnings: Vec::new(),
            advice: Vec::new(),
        }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.outcome, Outcome::Failed | Outcome::Known)
    }

    /// Of a failure that needs a fault.
    pub fn cause(&self) -> Option<&str> {
        self.faults.as_ref()?.cause.as_deref()
    }

    pub fn fails_the_run(&self) -> bool {
        self.outcome == Outcome::Failed || self.is_denied
    }

    /// The verdict of a real run that was made because of `cause`.
    pub fn in_place_of_search(mut self, cause: &str) -> Self {
        self.reason = Some(match self.reason {
            Some(failure) => format!("{failure} (it ran for real, as {cause})"),
            None => cause.to_owned(),
        });
        if self.outcome == Outcome::Passed {
            self.outcome = Outcome::Unsimulated;
        }
        self
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}
