//! One test's result, which is a line of `--report`.

use std::path::Path;
use std::time::Duration;

use serde::Serialize;

use crate::test::outcome::{Outcome, Verdict};
use crate::test::suite::Test;

#[derive(Serialize)]
pub struct Entry {
    pub test: String,
    target: String,
    target_kind: &'static str,
    package: String,
    #[serde(skip)]
    pub binary: String,
    #[serde(flatten)]
    pub verdict: Verdict,
    /// In seconds.
    pub duration: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
}

#[derive(Serialize)]
pub struct Location {
    /// From the workspace's folder.
    pub file: String,
    pub line: u32,
}

impl Entry {
    pub fn new(test: &Test, mut verdict: Verdict, time: Duration, root: &Path) -> Self {
        let (mut message, mut location) = (None, None);
        if verdict.has_failed() {
            // What follows the cause in a report starts with one of these.
            let ends = ["\n\nFound in schedule", "\n\nReplayed"].map(|it| verdict.report.rfind(it));
            let cause = ends
                .into_iter()
                .flatten()
                .max()
                .map_or(&*verdict.report, |end| &verdict.report[..end]);
            let text = verdict.reason.as_deref().unwrap_or(cause).trim();
            // libtest prints the error that a test returns.
            let error = verdict.output.lines().rfind(|it| it.starts_with("Error: "));
            message = Some(
                match error.filter(|_| verdict.kind.as_deref() == Some("error")) {
                    Some(error) => format!("{text}\n{error}"),
                    None => text.to_owned(),
                },
            );
            location = [text, &verdict.report]
                .iter()
                .find_map(|it| first_location(it, root));
        } else if verdict.outcome == Outcome::Passed {
            verdict.output = String::new();
        }
        Self {
            test: test.name.clone(),
            target: test.binary.target.clone(),
            target_kind: test.binary.kind,
            package: test.binary.package.clone(),
            binary: test.binary.to_string(),
            verdict,
            duration: time.as_millis() as f64 / 1000.0,
            message,
            location,
        }
    }

    /// What a person needs to act on it.
    pub fn details(&self) -> String {
        let verdict = &self.verdict;
        let with = (!verdict.with.is_empty())
            .then(|| format!("It ran beside {}.", verdict.with.join(", ")));
        let replay = verdict.replay.as_ref().map(|it| format!("replay: {it}"));
        let parts = [
            verdict.reason.clone(),
            with,
            Some(verdict.report.trim().into()),
            replay,
        ];
        let parts = parts.into_iter().flatten().filter(|it| !it.is_empty());
        Vec::from_iter(parts).join("\n\n")
    }
}

/// The first line of the workspace's that `text` names. A panic in a dependency has none of its own,
/// nor has a deadlock, and a real run gives only text.
fn first_location(text: &str, root: &Path) -> Option<Location> {
    text.match_indices(".rs:").find_map(|(place, mark)| {
        let (before, after) = text.split_at(place + mark.len());
        let line = after
            .split(|it: char| !it.is_ascii_digit())
            .next()?
            .parse()
            .ok()?;
        // A path may have spaces, so each word may be its first.
        let words = before.lines().next_back()?.strip_suffix(':')?;
        let starts = words
            .rmatch_indices([' ', '('])
            .map(|it| it.0 + 1)
            .chain([0]);
        let mut paths = starts.map(|start| root.join(&words[start..]));
        let file = paths.find(|it| it.starts_with(root) && it.is_file())?;
        let file = file.strip_prefix(root).ok()?.to_str()?.to_owned();
        Some(Location { file, line })
    })
}
