//! The search of one test's schedules. `schedules` plans them, and a server makes them.

mod boots;
mod debugger;
mod faults;
mod forks;
mod functions;
mod lines;
mod portfolio;
#[path = "../../../embedded/harness/src/protocol.rs"]
mod protocol;
mod ran;
mod records;
mod roles;
mod schedules;
mod server;
mod tried;
mod verdict;
mod watch;

use anyhow::{Result, anyhow, bail};
use runq_exec_search::token::{self, Token};

pub use self::debugger::find_debugger;
use self::forks::Forks;
use self::schedules::Schedules;
pub use self::schedules::Until;
use self::verdict::Finding;
use super::deferred::Next;
use super::real::Real;
use super::suite::{Binary, Test};
use crate::settings::Settings;

/// The search of one test, or its replay if the settings have a token. An error ends the whole run.
pub struct Search<'a> {
    real: Real<'a>,
    settings: &'a Settings,
    schedules: Schedules<'a>,
    /// Why it checks less than it was asked to.
    caveat: Option<String>,
}

impl<'a> Search<'a> {
    /// For the test that `real` would run.
    pub fn new(real: Real<'a>, settings: &'a Settings) -> Result<Self> {
        let (test, processes) = (real.test, real.processes);
        let functions = (test.binary.is_instrumented && !settings.no_preempt)
            .then(|| functions::write_once(&test.binary, processes.scratch()))
            .transpose()?;
        let is_fenced = functions.as_ref().is_some_and(|it| it.is_fenced);
        let has_functions = functions.is_some();
        let forks = Forks::start(test, settings, functions.map(|it| it.path), processes)?;
        if settings.weak_memory {
            require_weak_memory(has_functions, forks.unseen_widths(), &test.binary)?;
        }
        let caveat = describe_unseen(forks.unseen_widths()).filter(|_| has_functions);
        let (preempts, target) = (has_functions && caveat.is_none(), &test.binary.target);
        let caveat = caveat.or((preempts && functions::is_mistaken_for_std(target)).then(|| {
            format!("the target `{target}` has the name of one of Rust's own crates, so its own atomic operations are not preempted; rename it")
        }));
        let caveat = caveat.or((settings.weak_memory && is_fenced).then(|| {
            let package = &test.binary.package;
            format!("the tests of `{package}` use a crate of the workspace that has a fence in assembly, so its atomic operations were taken for `SeqCst` and their orderings were not checked")
        }));
        Ok(Self {
            real,
            settings,
            schedules: Schedules::new(hash_of(test), settings, preempts, forks),
            caveat,
        })
    }

    /// Runs schedules until one fails, its limits are reached, or it is time to pause.
    pub fn advance(&mut self, until: Until) -> Result<()> {
        let progress = self.real.progress;
        let count = |schedules| progress.update(|it| it.schedules = schedules as u64);
        self.schedules.advance(until, &count);
        self.check()
    }

    /// Lets go of its process and its files, until it is used again.
    pub fn pause(&mut self) -> Result<()> {
        Ok(self.schedules.forks().end_server(false)?)
    }

    /// How much is left for it to try, as a weight. `None` once it is over.
    pub fn promise(&self) -> Option<f64> {
        self.schedules.promise()
    }

    pub fn can_join_others(&self) -> bool {
        self.schedules.can_join_others()
    }

    /// The number of the schedule that has failed, if one has.
    pub fn failure(&self) -> Option<usize> {
        self.schedules.failure()
    }

    /// Explains any failure. `None` if the run was stopped before there was a verdict.
    pub fn finish(self) -> Result<Option<Next>> {
        Ok(self.conclude(true)?.1)
    }

    /// Like `finish`, but it leaves no files. Also gives the place of the test that has failed.
    pub fn finish_together(self) -> Result<(usize, Option<Next>)> {
        self.conclude(false)
    }

    fn conclude(mut self, leaves_files: bool) -> Result<(usize, Option<Next>)> {
        let mut searched = self.schedules.conclude(leaves_files);
        self.check()?;
        let forks = self.schedules.forks();
        // The test leaves what one run would: this one, or else a real run that is still to come.
        let is_final = matches!(searched.finding, Finding::Passed) && searched.unreached.is_none();
        forks.end_server(leaves_files && is_final)?;
        searched.verdict.output = std::mem::take(&mut forks.output);
        if let Some(stops) = self.settings.debug {
            forks.debug(stops)?;
        }
        let place = searched.failed_test;
        let mut next = verdict::judge(searched, self.real, self.settings.watchdog.is_some())?;
        if let Some(Next::Done(verdict)) = &mut next {
            verdict.advice.extend(self.caveat);
        }
        Ok((place, next))
    }

    fn check(&mut self) -> Result<()> {
        let error = self.schedules.forks().error.take();
        match error.filter(|_| !self.real.processes.is_stopped()) {
            Some(error) => Err(error.context(format!("could not search {}", self.real.test.name))),
            None => Ok(()),
        }
    }
}

/// Whether the token of `settings` came from `test`. A malformed token is an error.
pub fn is_token_of(test: &Test, settings: &Settings) -> Result<bool> {
    let token = settings.replay.as_deref().map(Token::parse).transpose();
    let token = token.map_err(|why| anyhow!(why))?;
    Ok(token.is_some_and(|it| it.contents.test == hash_of(test)))
}

/// Tokens depend on this function.
fn hash_of(Test { binary, name, .. }: &Test) -> u32 {
    let target = binary.target.replace('-', "_");
    token::hash_of_test(&format!("{} {target}::{name}", binary.package))
}

/// A search that went on without it would pass what it was asked to check.
fn require_weak_memory(preempts: bool, unseen: u8, binary: &Binary) -> Result<()> {
    let why = match unseen {
        _ if !preempts => "it is searched with `no-preempt`",
        0 => return Ok(()),
        protocol::UNSEEN_ALLOCATIONS => {
            "its global allocator does not use `malloc`, so memory that is used again would seem to race; \
             put that allocator under `#[cfg(not(test))]`"
        }
        _ => "this compiler does not show all its reads, writes and orderings",
    };
    bail!("`--weak-memory` cannot search {binary}, as {why}")
}

/// What to say if a test binary's probe did not see every width of atomic.
fn describe_unseen(unseen_widths: u8) -> Option<String> {
    let unseen = (0..4).filter(|width| unseen_widths >> width & 1 == 1);
    let bits = Vec::from_iter(unseen.map(|width| (8 << width).to_string())).join(", ");
    (!bits.is_empty()).then(|| {
        format!(
            "this build does not show its atomic operations of {bits} bits, so its tests were \
             searched without preemption; `--no-preempt` asks for that"
        )
    })
}
