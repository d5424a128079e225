//! The search of one test's schedules.

use std::sync::atomic::AtomicU64;

use anyhow::{Result, bail};

use super::outcome::Verdict;
use super::process::Processes;
use super::suite::Test;
use crate::settings::Settings;

const ABSENT: &str = "this version cannot search tests; run each once with `--real`";

/// Searches `test`, or replays it if `settings` has a token. It counts schedules in `progress`.
///
/// Returns `None` if the run was stopped before there was a verdict. An error ends the whole run.
pub fn run(
    _test: &Test,
    _settings: &Settings,
    _processes: &Processes,
    _progress: &AtomicU64,
) -> Result<Option<Verdict>> {
    bail!(ABSENT)
}

/// Whether `token` came from `test`. A malformed token is an error.
pub fn is_token_of(_test: &Test, _token: &str) -> Result<bool> {
    bail!(ABSENT)
}
