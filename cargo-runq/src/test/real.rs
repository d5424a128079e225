//! Runs a test once, on real time, sockets and threads.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::outcome::{Outcome, Verdict};
use super::output;
use super::process::Processes;
use super::progress::Progress;
use super::suite::Test;
use super::usage::Usage;
use crate::journal::{Journal, Pulse, Run};

const INTERVAL: Duration = Duration::from_millis(50);
/// A check's limit grows by this many times the processor time that it uses, as the machine may be
/// busy, and by no more than `MOST_EXTRA`.
const EXTRA_PER_WORK: u32 = 4;
const MOST_EXTRA: Duration = Duration::from_secs(60);
/// A check is this many runs, or as many as start within this time.
const CHECKS: u32 = 3;
const TIME_FOR_CHECKS: Duration = Duration::from_secs(1);

/// How to run one test for real.
#[derive(Clone, Copy)]
pub struct Real<'a> {
    pub test: &'a Test,
    pub processes: &'a Processes,
    pub progress: &'a Progress,
    pub captures: bool,
    /// The user's limit, past which the test fails.
    pub timeout: Option<Duration>,
}

#[expect(clippy::large_enum_variant, reason = "there is one for each real run")]
pub enum Ended {
    Judged(Verdict),
    /// It was killed at the limit of a check, after this long.
    Unfinished(Duration),
}

/// Why a run was killed.
enum Killed {
    Timeout(Duration),
    Limit,
    /// The journal cannot follow it.
    Obstacle,
}

impl Real<'_> {
    /// In a search, its changes to files stand only if it passes. `None` if the run was stopped.
    pub fn run(&self, limit: Option<Duration>) -> io::Result<Option<Ended>> {
        self.journaled(limit, || true)
    }

    /// Like `run`, but a quick test must pass several times.
    pub fn check(&self, limit: Duration) -> io::Result<Option<Ended>> {
        let (start, mut runs) = (Instant::now(), 0);
        loop {
            let mut is_last = true;
            runs += 1;
            let ended = self.journaled(Some(limit), || {
                is_last = runs == CHECKS || start.elapsed() > TIME_FOR_CHECKS;
                is_last
            })?;
            if is_last {
                return Ok(ended);
            }
        }
    }

    /// If the test passes, `keeps` says whether its changes stand.
    fn journaled(
        &self,
        limit: Option<Duration>,
        keeps: impl FnOnce() -> bool,
    ) -> io::Result<Option<Ended>> {
        // If another test has disturbed it, it is run again with the turn taken from the start.
        for takes_turn in [false, true] {
            let Some(journal) = self.processes.journal() else {
                break;
            };
            journal.begin(Run::Real, takes_turn)?;
            let ended = self.execute(Some(&journal), limit)?;
            let has_passed =
                matches!(&ended, Some(Ended::Judged(it)) if it.outcome == Outcome::Passed);
            let (has_obstacle, was_disturbed) =
                (journal.obstacle().is_some(), journal.was_disturbed());
            if has_passed && !has_obstacle {
                return if keeps() {
                    journal.keep()
                } else {
                    journal.undo()
                }
                .map(|()| ended);
            }
            journal.undo()?;
            if ended.is_none() || !has_obstacle && !was_disturbed {
                return Ok(ended);
            } else if !was_disturbed {
                break;
            }
        }
        // The journal cannot follow it, so it runs as it would under `cargo test`.
        self.execute(None, limit)
    }

    fn execute(
        &self,
        journal: Option<&Journal>,
        limit: Option<Duration>,
    ) -> io::Result<Option<Ended>> {
        let mut command = self.test.command();
        command.stdin(Stdio::null());
        // A pipe would stay open for as long as any process that the test left behind.
        let mut file = tempfile::tempfile_in(self.processes.scratch())?;
        if self.captures {
            command.stdout(file.try_clone()?).stderr(file.try_clone()?);
        }
        let mut spawn = || Ok(self.processes.spawn(&mut command));
        let child = match journal {
            Some(journal) => journal.start(false, spawn)?,
            None => spawn()?,
        };
        let child = match child {
            Ok(Some(child)) => child,
            Ok(None) => return Ok(None),
            Err(error) => return Ok(Some(failed(format!("could not run the test: {error}"), ""))),
        };
        let (mut watch, mut killed) = (Watch::new(child.id(), journal, self.timeout, limit), None);
        (self.progress).update(|it| it.real_since = Some(Instant::now()));
        let status = self.processes.wait_while(child, INTERVAL, || {
            killed = watch.look();
            killed.is_none()
        });
        self.progress.update(|it| it.real_since = None);
        let Some(status) = status? else {
            return Ok(None);
        };
        let output = output::read(&mut file, &self.test.name)?;
        Ok(Some(match killed {
            _ if status.success() => Ended::Judged(Verdict {
                output,
                ..Verdict::new(Outcome::Passed, 1)
            }),
            Some(Killed::Timeout(time)) => failed(format!("it timed out after {time:?}"), &output),
            Some(Killed::Limit | Killed::Obstacle) => Ended::Unfinished(watch.elapsed),
            None => failed(reason(status, &output), &output),
        }))
    }
}

struct Watch<'a> {
    process: u32,
    journal: Option<&'a Journal>,
    timeout: Option<Duration>,
    limit: Option<Duration>,
    pulse: Pulse,
    /// Looks are counted, so neither a suspended machine nor a wait for the turn is the test's time.
    elapsed: Duration,
}

impl<'a> Watch<'a> {
    fn new(
        process: u32,
        journal: Option<&'a Journal>,
        timeout: Option<Duration>,
        limit: Option<Duration>,
    ) -> Self {
        Self {
            process,
            journal,
            timeout,
            limit,
            pulse: Pulse::default(),
            elapsed: Duration::ZERO,
        }
    }

    fn look(&mut self) -> Option<Killed> {
        let pulse = self.journal.map(Journal::pulse).unwrap_or_default();
        if !pulse.is_held_since(std::mem::replace(&mut self.pulse, pulse)) {
            self.elapsed += INTERVAL;
        }
        let is_past = |limit: Duration| {
            let usage = Usage::of(self.process);
            let extra = MOST_EXTRA.min(usage.processor_time * EXTRA_PER_WORK);
            self.elapsed > limit + extra || usage.is_exhausting_memory()
        };
        if self.journal.and_then(Journal::obstacle).is_some() {
            Some(Killed::Obstacle)
        } else if let Some(timeout) = self.timeout.filter(|it| self.elapsed >= *it) {
            Some(Killed::Timeout(timeout))
        } else {
            self.limit.is_some_and(is_past).then_some(Killed::Limit)
        }
    }
}

fn failed(reason: String, output: &str) -> Ended {
    Ended::Judged(Verdict {
        reason: Some(reason),
        output: output.to_owned(),
        ..Verdict::new(Outcome::Failed, 1)
    })
}

/// Why the test failed, in one line.
fn reason(status: ExitStatus, output: &str) -> String {
    let from = |mark: &str, count: usize| {
        let lines = output[output.rfind(mark)?..].lines().take(count);
        Some(Vec::from_iter(lines).join(" "))
    };
    // libtest ends so after any failure that it has judged itself.
    let judged = (status.code() == Some(101)).then(|| {
        from("test did not panic as expected", 1)
            .or_else(|| from("panic did not contain expected string", 1))
            .or_else(|| from("\nError: ", 2).map(|it| format!("the test returned{it}")))
            .or_else(|| output.starts_with("Error: ").then(|| from("Error: ", 1))?)
            .or_else(|| from("panicked at ", 2))
    });
    judged
        .flatten()
        .unwrap_or_else(|| format!("the test's process ended with {status}"))
}
