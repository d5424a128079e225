//! The search of one test's schedules. The library plans them, and a server makes them.

mod functions;
#[path = "../../../harness/src/protocol.rs"]
mod protocol;
mod server;
mod watch;

use std::path::{Path, PathBuf};
use std::sync::PoisonError;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, bail};
use runq_exec::__internal::{self as library, Finding, Ran, Request, Runs, Searched};
use runq_exec::sim::{Failure, FailureKind, Plan};

use self::server::Server;
use self::watch::{Limits, Watch};
use super::outcome::{Outcome, Verdict};
use super::process::Processes;
use super::real;
use super::suite::{Binary, Test};
use crate::settings::Settings;

/// How long a test that has run out of steps gets to end for real.
const LONG_TEST: Duration = Duration::from_secs(10);

const TRY_MULTI_THREAD: &str = "some tests use tokio's current-thread runtime, whose tasks keep \
    their order; if this code runs on a multi-thread runtime in production, try `--multi-thread`";
const CUT_SHORT: &str = "a test that runs for real does so after its first schedule was cut short, \
    which may have left files behind; list it under `real` in `[package.metadata.runq]` to skip that";

/// Searches `test`, or replays it if `settings` has a token. It counts schedules in `progress`.
///
/// Returns `None` if the run was stopped before there was a verdict. An error ends the whole run.
pub fn run(
    test: &Test,
    settings: &Settings,
    processes: &Processes,
    progress: &AtomicU64,
) -> Result<Option<Verdict>> {
    let functions = match test.binary.is_instrumented && !settings.no_preempt {
        true => Some(list_functions(&test.binary, processes.scratch())?),
        false => None,
    };
    let Some(server) = Server::start(
        test,
        functions.as_deref(),
        settings.replay.is_some(),
        processes,
    )?
    else {
        return Ok(None);
    };
    let doubt = functions.as_ref().and_then(|_| doubt(server.unseen_widths));
    let request = request(test, settings, functions.is_some() && doubt.is_none());
    let target = &test.binary.target;
    let doubt = doubt.or((request.preempts && functions::is_mistaken_for_std(target)).then(|| {
        format!("the target `{target}` has the name of one of Rust's own crates, so its own atomic operations are not preempted; rename it")
    }));
    let mut runs = Forks {
        test,
        processes,
        functions,
        server,
        limits: Limits::of_first_schedule(settings.watchdog),
        is_first: true,
        error: None,
    };
    let count = |schedules| progress.store(schedules as u64, Ordering::Relaxed);
    let searched = library::search(&request, &mut runs, &count);
    if let Some(error) = runs.error.filter(|_| !processes.is_stopped()) {
        return Err(error.context(format!("could not search {}", test.name)));
    }
    let output = runs.server.output(test)?;
    drop(runs.server);
    let verdict = judge(test, processes, searched, output)?;
    Ok(verdict.map(|mut verdict| {
        verdict.advice.extend(doubt);
        verdict
    }))
}

/// Whether `token` came from `test`. A malformed token is an error.
pub fn is_token_of(test: &Test, token: &str) -> Result<bool> {
    library::is_token_of(&full_name(test), token).map_err(|why| anyhow!(why))
}

fn full_name(Test { binary, name, .. }: &Test) -> String {
    format!(
        "{} {}::{name}",
        binary.package,
        binary.target.replace('-', "_")
    )
}

fn request(test: &Test, settings: &Settings, preempts: bool) -> Request {
    let (schedules, max_time) = settings.limits();
    Request {
        test: full_name(test),
        seed: settings.seed(),
        schedules: schedules.map(|it| it as usize),
        max_time,
        may_stop_early: settings.schedules.is_none(),
        multi_thread: settings.multi_thread,
        preempts,
        jitter: settings.jitter.unwrap_or_default(),
        shard: (settings.shard).map_or((0, 1), |it| (it.number as usize - 1, it.count as usize)),
        token: settings.replay.clone(),
    }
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
    let list = functions::list(&binary.program, &binary.workspace_crates)
        .with_context(|| format!("could not read the symbols of {binary}"))?;
    let path = tempfile::NamedTempFile::new_in(scratch)?
        .into_temp_path()
        .keep()?;
    std::fs::write(&path, postcard::to_allocvec(&list)?)?;
    Ok(listed.insert(path).clone())
}

/// What to say if a test binary's probe did not see every width of atomic.
fn doubt(unseen_widths: u8) -> Option<String> {
    let unseen = (0..4).filter(|width| unseen_widths >> width & 1 == 1);
    let bits = Vec::from_iter(unseen.map(|width| (8 << width).to_string())).join(", ");
    (!bits.is_empty()).then(|| {
        format!(
            "this build does not show its atomic operations of {bits} bits, so its tests were \
             searched without preemption; `--no-preempt` asks for that"
        )
    })
}

fn judge(
    test: &Test,
    processes: &Processes,
    searched: Searched,
    output: String,
) -> Result<Option<Verdict>> {
    let plain = |outcome| Verdict {
        output,
        warnings: searched.warnings,
        ..Verdict::new(outcome, searched.schedules as u64)
    };
    Ok(match searched.finding {
        Finding::Stopped => None,
        Finding::OwnSearch => real::run(test, processes, true),
        Finding::Unsimulated(cause) => real::run_instead(test, processes, &cause, None).map(|mut real| {
            real.advice.extend((real.outcome == Outcome::Failed).then(|| CUT_SHORT.into()));
            real
        }),
        Finding::Passed => Some(Verdict {
            advice: Vec::from_iter(searched.met_current_thread.then(|| TRY_MULTI_THREAD.into())),
            ..plain(Outcome::Passed)
        }),
        Finding::Failed(failure) if failure.kind() == FailureKind::InvalidToken => bail!("{failure}"),
        Finding::Failed(failure) => Some(failed(&failure, plain(Outcome::Failed))),
        Finding::Unfinished(failure, cause) => {
            real::run_instead(test, processes, cause, Some(LONG_TEST)).map(|real| match real.outcome {
                Outcome::Failed => failed(&failure, plain(Outcome::Failed)),
                _ => real,
            })
        }
        Finding::LeftState => Some(Verdict {
            kind: Some("state".into()),
            reason: Some(
                "it passes its first schedule, and fails that when it is run again, so it has left \
                 state behind, such as a file; list it under `once` in `[package.metadata.runq]`"
                    .into(),
            ),
            ..plain(Outcome::Failed)
        }),
    })
}

fn failed(failure: &Failure, rest: Verdict) -> Verdict {
    Verdict {
        kind: Some(format!("{:?}", failure.kind()).to_lowercase()),
        token: Some(failure.token().to_owned()),
        deviations: Some(failure.deviations() as u64),
        report: failure.to_string(),
        ..rest
    }
}

struct Forks<'a> {
    test: &'a Test,
    processes: &'a Processes,
    functions: Option<PathBuf>,
    server: Server<'a>,
    limits: Limits,
    /// Set until a schedule has shown how much the test takes.
    is_first: bool,
    error: Option<Error>,
}

impl Runs for Forks<'_> {
    fn run(&mut self, plan: &Plan, is_shown: bool) -> Ran {
        if self.error.is_some() || self.processes.is_stopped() {
            return Ran::Stopped;
        }
        let mut watch = Watch::new(self.limits);
        let ran = self.server.run(plan, is_shown, &mut watch);
        if self.is_first && !matches!(&ran, Ok(Ran::Whole(record)) if library::is_void(record)) {
            self.limits = watch.limits_for_later(matches!(ran, Ok(Ran::Whole(_))));
            self.is_first = false;
        }
        ran.unwrap_or_else(|error| {
            self.error = Some(error);
            Ran::Stopped
        })
    }

    fn start_afresh(&mut self) {
        match Server::start(self.test, self.functions.as_deref(), false, self.processes) {
            Ok(Some(server)) => self.server = server,
            Ok(None) => {}
            Err(error) => self.error = Some(error),
        }
    }
}
