//! The search of one test's schedules. `schedules` plans them, and a server makes them.

mod forks;
mod functions;
mod portfolio;
#[path = "../../../embedded/harness/src/protocol.rs"]
mod protocol;
mod ran;
mod records;
mod schedules;
mod server;
mod verdict;
mod watch;

use std::path::{Path, PathBuf};
use std::sync::PoisonError;

use anyhow::{Context, Result, anyhow};
use runq_exec_search::token::{self, Token};

use self::forks::Forks;
use self::verdict::Finding;
use super::deferred::Next;
use super::real::Real;
use super::suite::{Binary, Test};
use crate::settings::Settings;

/// Searches the test that `real` would run, or replays it if `settings` has a token.
///
/// Returns `None` if the run was stopped before there was a verdict. An error ends the whole run.
pub fn run(real: Real<'_>, settings: &Settings) -> Result<Option<Next>> {
    let Real {
        test,
        processes,
        progress,
        ..
    } = real;
    let functions = match test.binary.is_instrumented && !settings.no_preempt {
        true => Some(list_functions(&test.binary, processes.scratch())?),
        false => None,
    };
    let mut forks = Forks::start(test, settings, functions.clone(), processes)?;
    let unseen_widths = forks.server.as_ref().map_or(0, |it| it.unseen_widths);
    let caveat = functions
        .as_ref()
        .and_then(|_| describe_unseen(unseen_widths));
    let preempts = functions.is_some() && caveat.is_none();
    let target = &test.binary.target;
    let caveat = caveat.or((preempts && functions::is_mistaken_for_std(target)).then(|| {
        format!("the target `{target}` has the name of one of Rust's own crates, so its own atomic operations are not preempted; rename it")
    }));
    let count = |schedules| progress.update(|it| it.schedules = schedules as u64);
    let mut searched = schedules::search(hash_of(test), settings, preempts, &mut forks, &count);
    if let Some(error) = forks.error.filter(|_| !processes.is_stopped()) {
        return Err(error.context(format!("could not search {}", test.name)));
    }
    let Some(mut server) = forks.server else {
        return Ok(None);
    };
    // The test leaves what one run would: this one, or else a real run that is still to come.
    let is_final = matches!(searched.finding, Finding::Passed) && searched.unreached.is_none();
    match is_final && forks.has_passed {
        true => server.journal.keep()?,
        false => server.journal.undo()?,
    }
    searched.verdict.output = server.output(test)?;
    drop(server);
    let mut next = verdict::judge(searched, real, settings.watchdog.is_some())?;
    if let Some(Next::Done(verdict)) = &mut next {
        verdict.advice.extend(caveat);
    }
    Ok(next)
}

/// Whether `token` came from `test`. A malformed token is an error.
pub fn is_token_of(test: &Test, token: &str) -> Result<bool> {
    let token = Token::parse(token).map_err(|why| anyhow!(why))?;
    Ok(token.contents.test == hash_of(test))
}

/// Tokens depend on this function.
fn hash_of(Test { binary, name, .. }: &Test) -> u32 {
    let target = binary.target.replace('-', "_");
    token::hash_of_test(&format!("{} {target}::{name}", binary.package))
}

/// The file that lists the functions of `binary`, which its first test makes.
fn list_functions(binary: &Binary, scratch: &Path) -> Result<PathBuf> {
    let mut listed = binary
        .functions
        .lock()
        .unwrap_or_else(PoisonError::into_inner);
    if let Some(path) = &*listed {
        return Ok(path.clone());
    }
    let list = functions::list(binary)
        .with_context(|| format!("could not read the symbols of {binary}"))?;
    let path = tempfile::NamedTempFile::new_in(scratch)?
        .into_temp_path()
        .keep()?;
    std::fs::write(&path, postcard::to_allocvec(&list)?)?;
    Ok(listed.insert(path).clone())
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
