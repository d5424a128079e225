//! A real run that waits until every search has ended, so that no search waits for it.

use std::io;
use std::time::Duration;

use super::outcome::{Outcome, Verdict};
use super::real::{Ended, Real};

/// What comes of a test's turn.
pub enum Next {
    Done(Verdict),
    Run(Deferred),
}

pub struct Deferred {
    /// Why it runs for real, unless it was asked to.
    cause: Option<String>,
    /// Present if its search has passed.
    searched: Option<Searched>,
    /// Present if it has failed beside other real runs, and is to be tried alone.
    failure: Option<Box<Verdict>>,
}

struct Searched {
    verdict: Verdict,
    limit: Duration,
    /// Whether it fails if it outlasts the limit.
    must_end: bool,
}

impl Deferred {
    pub fn plain() -> Self {
        Self {
            cause: None,
            searched: None,
            failure: None,
        }
    }

    /// In place of a search. If it passes, it is unsimulated.
    pub fn instead(cause: String) -> Self {
        Self {
            cause: Some(cause),
            ..Self::plain()
        }
    }

    /// After a search that has passed, in which `server` could not be reached.
    pub fn besides(verdict: Verdict, server: &str, limit: Duration, must_end: bool) -> Self {
        Self {
            searched: Some(Searched {
                verdict,
                limit,
                must_end,
            }),
            ..Self::instead(format!(
                "it tries to reach {server}, which is outside the simulation"
            ))
        }
    }

    pub fn cause(&self) -> Option<&str> {
        self.cause.as_deref()
    }

    /// The command is stopping. A failure that there is no time to try again stands.
    pub fn give_up(self) -> Option<Next> {
        self.failure.map(|it| Next::Done(*it))
    }

    /// Tests that share a process under `cargo test` may share out ports and names through a static.
    /// Here each has its own, so a failure that `may_be_collision` is tried again alone.
    pub fn run(
        mut self,
        real: Real<'_>,
        may_be_collision: impl Fn(&Verdict) -> bool,
    ) -> io::Result<Option<Next>> {
        let Some(ended) = real.run(self.searched.as_ref().map(|it| it.limit))? else {
            return Ok(self.give_up());
        };
        let cause = self.cause.as_deref().unwrap_or_default();
        let mut verdict = match (ended, self.searched.take()) {
            (Ended::Judged(real), searched) if real.outcome == Outcome::Failed => {
                let failure = match &self.cause {
                    Some(cause) => real.in_place_of_search(cause),
                    None => real,
                };
                if self.failure.is_some() || !may_be_collision(&failure) {
                    return Ok(Some(Next::Done(failure)));
                }
                (self.searched, self.failure) = (searched, Some(failure.into()));
                return Ok(Some(Next::Run(self)));
            }
            (Ended::Judged(real), None) if self.cause.is_none() => real,
            (Ended::Judged(real), None) => real.in_place_of_search(cause),
            (Ended::Judged(_), Some(Searched { mut verdict, .. })) => {
                verdict.warnings.push(format!(
                    "{cause}; the search covers only the failure to reach it, and one real run has passed"
                ));
                verdict
            }
            (
                Ended::Unfinished(_),
                Some(Searched {
                    mut verdict,
                    must_end: false,
                    ..
                }),
            ) => {
                (verdict.warnings).push(format!("{cause}, and waits too long to be run for real"));
                verdict
            }
            (Ended::Unfinished(time), _) => Verdict {
                reason: Some(format!("it did not end within {time:.0?}")),
                ..Verdict::new(Outcome::Failed, 1)
            }
            .in_place_of_search(cause),
        };
        let first_reason = self.failure.and_then(|it| it.reason);
        let warning =
            |reason| format!("it passed alone, after it had failed beside other tests: {reason}");
        verdict.warnings.extend(
            first_reason
                .filter(|_| verdict.outcome != Outcome::Failed)
                .map(warning),
        );
        Ok(Some(Next::Done(verdict)))
    }
}
