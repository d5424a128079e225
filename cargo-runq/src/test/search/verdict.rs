//! What a search's finding means for the test. Where the simulation may be to blame, real runs decide.

use std::time::Duration;

use anyhow::{Result, bail};
use runq_exec_search::Failure;
use runq_exec_search::model::FailureKind;
use runq_exec_search::report::record_of;

use crate::test::deferred::{Deferred, Next};
use crate::test::outcome::{Outcome, Verdict};
use crate::test::real::{Ended, Real};

/// How long a real run gets, if every schedule has hung. After a deadlock it also gets twice the
/// virtual time.
const HANG: Duration = Duration::from_secs(3);
/// How long it gets if it will probably end one way or the other.
const LONG: Duration = Duration::from_secs(10 * 60);
/// A test that waits for more virtual time than this is not expected to end for real.
const LONGEST_WAIT: Duration = Duration::from_secs(2 * 60);

const FAILS_ALWAYS: &str = "it passes for real, and fails in every schedule that was tried";
const EITHER_WAY: &str = "either the simulation differs from Linux here, or the test counts on \
    timing; this is how it fails";
const OUTLASTS: &str = "it passes for real, and no schedule of it ended within the search's limit";
const TOO_LONG: &str = "it may only be too long to search; list it under `real` in \
    `[package.metadata.runq]` to save the attempt, which ended like this";
const FAILS_AGAIN: &str = "it passes its first schedule, and fails that when it is run again, so it \
    counts the search's allocations, or leaves something behind that is no file";

/// The result of a search.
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

pub struct Searched {
    pub finding: Finding,
    /// The test's verdict if it has passed. Any other keeps this one's counts and output.
    pub verdict: Verdict,
    /// The virtual time that the first schedule took.
    pub first_time: Duration,
    /// An address or name outside the test that a schedule tried to reach, and passed without.
    pub unreached: Option<String>,
    /// Of tests that ran together, the place of the one that has failed.
    pub failed_test: usize,
}

/// `None` if the command is stopping.
pub fn judge(searched: Searched, real: Real<'_>, has_watchdog: bool) -> Result<Option<Next>> {
    let (time, base) = (searched.first_time, searched.verdict);
    let verdict = match searched.finding {
        Finding::Stopped => return Ok(None),
        Finding::OwnSearch => return Ok(Some(Next::Run(Deferred::plain()))),
        Finding::Unsimulated(cause) => return Ok(Some(Next::Run(Deferred::instead(cause)))),
        Finding::Passed => {
            if let Some(server) = searched.unreached {
                // It may retry for that long for real too, which proves nothing.
                let limit = if time > LONGEST_WAIT { HANG } else { LONG };
                let run = Deferred::besides(base, &server, limit, time <= LONGEST_WAIT);
                return Ok(Some(Next::Run(run)));
            }
            base
        }
        Finding::Failed(failure) if failure.kind() == FailureKind::InvalidToken => {
            bail!("{failure}")
        }
        Finding::Failed(failure) => failed(&failure, base),
        Finding::FailedAlways(failure) => {
            let limit = match failure.kind() {
                FailureKind::Stuck if !has_watchdog => Some(LONG),
                FailureKind::Stuck | FailureKind::Livelock => Some(HANG),
                _ if time > LONGEST_WAIT => None,
                FailureKind::Deadlock => Some(HANG + time * 2),
                _ => Some(LONG),
            };
            let Some(limit) = limit else {
                return Ok(Some(Next::Done(failed(&failure, base))));
            };
            match real.check(limit)? {
                None => return Ok(None),
                Some(Ended::Judged(passed)) if passed.outcome == Outcome::Passed => {
                    let (reason, warning) = match failure.kind() {
                        FailureKind::Livelock => (OUTLASTS, TOO_LONG),
                        _ => (FAILS_ALWAYS, EITHER_WAY),
                    };
                    Verdict {
                        warnings: vec![warning.into()],
                        report: failure.to_string(),
                        ..passed.in_place_of_search(reason)
                    }
                }
                Some(_) => failed(&failure, base),
            }
        }
        Finding::Unrepeatable => match real.check(LONG)? {
            None => return Ok(None),
            Some(Ended::Judged(passed)) if passed.outcome == Outcome::Passed => {
                passed.in_place_of_search(FAILS_AGAIN)
            }
            Some(_) => Verdict {
                kind: Some("state".into()),
                reason: Some(format!(
                    "{FAILS_AGAIN}; it fails for real too, so list it under `once` in `[package.metadata.runq]`"
                )),
                outcome: Outcome::Failed,
                ..base
            },
        },
    };
    Ok(Some(Next::Done(verdict)))
}

fn failed(failure: &Failure, rest: Verdict) -> Verdict {
    Verdict {
        outcome: Outcome::Failed,
        kind: Some(match failure.kind() {
            FailureKind::DataRace => "data-race".into(),
            kind => format!("{kind:?}").to_lowercase(),
        }),
        token: Some(failure.token().to_owned()),
        deviations: Some(failure.deviations() as u64),
        stale_reads: (record_of(failure).and_then(|it| it.process.as_ref()))
            .map_or(0, |it| it.reorderings.len() as u64),
        report: failure.to_string(),
        ..rest
    }
}
