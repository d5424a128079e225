//! A test that is to run, and what its metadata makes of its verdict.

use super::outcome::{Outcome, Verdict};
use super::suite::{TARGET_OPTIONS, Test};
use crate::arguments::CargoArguments;
use crate::settings::Settings;

pub struct Job<'a> {
    pub test: &'a Test,
    pub mode: Mode,
    pub settings: Settings,
    /// Whether its failure does not fail the run.
    pub is_known: bool,
    /// Whether it runs beside no other test.
    pub is_serial: bool,
    /// Whether it is to be searched in one process with the other such tests of its binary.
    pub joins: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Ignore,
    Real,
    /// For real though the others are searched, as the metadata asks.
    OnlyReal,
    Search,
    /// A search of one schedule, as the metadata asks.
    OnlyOnce,
    /// The replay of a token that it shares with the other such tests of its binary.
    ReplayTogether,
}

impl Job<'_> {
    pub fn is_searched(&self) -> bool {
        matches!(
            self.mode,
            Mode::Search | Mode::OnlyOnce | Mode::ReplayTogether
        )
    }

    pub fn is_replay(&self) -> bool {
        self.is_searched() && self.settings.replay.is_some()
    }

    /// Applies `known` and `--deny-unsimulated`, and adds the command that replays a failure.
    pub fn conclude(&self, verdict: &mut Verdict, arguments: &CargoArguments) {
        verdict.replay =
            (verdict.token.as_ref()).map(|it| self.replay_command(it, &verdict.with, arguments));
        if let (Some(coverage), Mode::OnlyOnce) = (&mut verdict.coverage, self.mode) {
            coverage.too_few = false;
        }
        let is_whole = verdict.coverage.is_some_and(|it| !it.too_few)
            && self.settings.shard_of_schedules().is_none();
        match verdict.outcome {
            Outcome::Failed if self.is_known => verdict.outcome = Outcome::Known,
            Outcome::Passed if self.is_known && is_whole => {
                verdict.advice.push(format!(
                    "{} has passed, though the metadata lists it under `known`; if its bug is mended, take it off that list",
                    self.test.name
                ));
            }
            Outcome::Unsimulated => {
                verdict.is_denied = self.settings.deny_unsimulated && self.mode != Mode::OnlyReal;
            }
            _ => {}
        }
    }

    /// It selects the same packages, since they decide the features, and so the program.
    fn replay_command(&self, token: &str, with: &[String], arguments: &CargoArguments) -> String {
        let binary = &self.test.binary;
        let mut words = Vec::from(["cargo", "runq", "test"].map(String::from));
        let kept = arguments.without(&TARGET_OPTIONS);
        words.extend(kept.iter().map(|it| it.to_string_lossy().into_owned()));
        words.push(format!("--{}", binary.kind));
        words.extend((binary.kind != "lib").then(|| binary.target.clone()));
        words.extend(self.settings.options_of_replay());
        words.extend((!with.is_empty()).then(|| "--together".into()));
        words.extend(["--replay", token, "--", &self.test.name].map(String::from));
        words.extend(with.iter().cloned().chain(["--exact".into()]));
        Vec::from_iter(words.iter().map(|it| quoted(it))).join(" ")
    }
}

/// `word` as a shell takes it.
fn quoted(word: &str) -> String {
    match (word.chars()).all(|it| it.is_alphanumeric() || "-_=:,./+@".contains(it)) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}
