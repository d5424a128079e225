//! What became of a test.

use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Passed,
    Failed,
    /// The test met something outside the simulation, so it ran once for real, and passed.
    Unsimulated,
    Ignored,
}

/// What is not skipped goes into the test's line of the report.
#[derive(Serialize)]
pub struct Verdict {
    pub outcome: Outcome,
    pub schedules: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deviations: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The schedules that outlasted the search's time, and have no verdict.
    #[serde(skip_serializing_if = "is_zero")]
    pub cut_short: u64,
    /// What the test printed.
    #[serde(skip)]
    pub output: String,
    /// A failure's explanation. The command that replays `token` is printed after it.
    #[serde(skip)]
    pub report: String,
    /// Printed under the test's line.
    #[serde(skip)]
    pub warnings: Vec<String>,
    /// Printed after the summary, once however many tests give it.
    #[serde(skip)]
    pub advice: Vec<String>,
}

impl Verdict {
    pub fn new(outcome: Outcome, schedules: u64) -> Self {
        Self {
            outcome,
            schedules,
            kind: None,
            token: None,
            deviations: None,
            reason: None,
            cut_short: 0,
            output: String::new(),
            report: String::new(),
            warnings: Vec::new(),
            advice: Vec::new(),
        }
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
