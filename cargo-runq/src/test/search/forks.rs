//! Makes the runs that a search asks for, within its limits.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Error, Result};
use runq_exec_search::model::{Death, Plan};

use super::ran::Ran;
use super::server::Server;
use super::watch::{Limits, Watch};
use crate::settings::Settings;
use crate::test::process::Processes;
use crate::test::suite::Test;
use crate::test::usage::Usage;

/// A schedule may outlast the search's time by half of that, by at least this, and by twice what the
/// first schedule took.
const LEAST_GRACE: Duration = Duration::from_secs(1);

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

pub struct Forks<'a> {
    test: &'a Test,
    processes: &'a Processes,
    functions: Option<PathBuf>,
    /// `None` once the command is stopping, or there is an error.
    pub server: Option<Server<'a>>,
    pub error: Option<Error>,
    limits: Limits,
    began: Instant,
    max_time: Option<Duration>,
    /// How long the first schedule took.
    first_time: Duration,
    /// Whether the latest run passed.
    pub has_passed: bool,
    /// Whether a run that passed has changed files.
    leaves_files: bool,
}

impl<'a> Forks<'a> {
    pub fn start(
        test: &'a Test,
        settings: &Settings,
        functions: Option<PathBuf>,
        processes: &'a Processes,
    ) -> Result<Self> {
        let is_replay = settings.replay.is_some();
        Ok(Self {
            server: Server::start(test, functions.as_deref(), is_replay, processes)?,
            test,
            processes,
            functions,
            error: None,
            limits: Limits {
                watchdog: settings.watchdog,
                first: None,
            },
            began: Instant::now(),
            max_time: settings.limits().1,
            first_time: Duration::ZERO,
            has_passed: false,
            leaves_files: false,
        })
    }

    /// The search's time so far, without its waits for other tests.
    fn spent(&self) -> Duration {
        let waited = self.server.as_ref().map(|it| it.journal.waited());
        self.began
            .elapsed()
            .saturating_sub(waited.unwrap_or_default())
    }

    fn time_until_cut(&self) -> Option<Duration> {
        let limit = self.max_time?;
        let grace = LEAST_GRACE.max(limit / 2) + self.first_time * 2;
        Some(limit.saturating_add(grace).saturating_sub(self.spent()))
    }

    fn try_run(&mut self, plan: &Plan, purpose: Purpose) -> Result<Ran> {
        let time_left = self.time_until_cut().filter(|_| purpose == Purpose::Search);
        let mut watch = Watch::new(self.limits, time_left);
        let Some(server) = self
            .server
            .as_mut()
            .filter(|_| !self.processes.is_stopped())
        else {
            return Ok(Ran::Stopped);
        };
        let ran = server.run(plan, purpose == Purpose::Shown, &mut watch)?;
        self.has_passed = ran.has_passed();
        self.leaves_files |= self.has_passed && server.journal.has_changes();
        if self.limits.first.is_none() && (ran.has_verdict() || matches!(ran, Ran::Died(..))) {
            // A run that overran a limit must not raise the limits of the others.
            let is_killed = matches!(ran, Ran::Died(Death::Stuck(_) | Death::Memory(_), _));
            self.limits.first = Some(if is_killed {
                Usage::default()
            } else {
                watch.usage
            });
            self.first_time = self.spent();
        }
        Ok(ran)
    }

    /// Runs `plan` in a fresh process, on the files that the command found.
    pub fn run(&mut self, plan: &Plan, purpose: Purpose) -> Ran {
        self.has_passed = false;
        self.try_run(plan, purpose).unwrap_or_else(|error| {
            (self.server, self.error) = (None, Some(error));
            Ran::Stopped
        })
    }

    /// Whether another schedule may start.
    pub fn has_time(&self) -> bool {
        self.max_time.is_none_or(|limit| self.spent() < limit)
    }

    /// Has later runs share nothing with earlier ones, as if another command made them.
    pub fn start_afresh(&mut self) {
        // The new one takes its folder.
        if self.server.take().is_some() {
            match Server::start(self.test, self.functions.as_deref(), false, self.processes) {
                Ok(server) => self.server = server,
                Err(error) => self.error = Some(error),
            }
        }
    }

    /// Whether a run that passed has changed files, and the latest run is not one that passed.
    pub fn lacks_files_of_a_pass(&self) -> bool {
        self.leaves_files && !self.has_passed
    }
}
