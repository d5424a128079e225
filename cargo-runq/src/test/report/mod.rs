//! The results in the forms that programs read.

mod entry;
mod github;
mod junit;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use self::entry::Entry;
use self::github::Annotations;
use super::outcome::{Outcome, Verdict};
use super::suite::Test;
use crate::cli::TestOptions;

pub struct Report {
    /// The workspace's folder.
    root: PathBuf,
    /// Each line is written as its test ends, so an interrupted run keeps them.
    lines: Option<File>,
    /// The first failure to write one.
    result: io::Result<()>,
    junit: Option<PathBuf>,
    annotations: Option<Annotations>,
    /// For the forms that are written at the end, by binary and name.
    entries: BTreeMap<(String, String), Entry>,
}

impl Report {
    pub fn create(options: &TestOptions, root: &Path) -> Result<Self> {
        let cannot = |path: &Path| format!("could not create {}", path.display());
        let create = |path: &PathBuf| File::create(path).with_context(|| cannot(path));
        if let Some(path) = &options.junit {
            // It stays so if the build fails.
            junit::write(path, &[]).with_context(|| cannot(path))?;
        }
        Ok(Self {
            root: root.into(),
            lines: options.report.as_ref().map(create).transpose()?,
            result: Ok(()),
            junit: options.junit.clone(),
            annotations: None,
            entries: BTreeMap::new(),
        })
    }

    /// Call this before a test's name or output is printed.
    pub fn start(&mut self) {
        self.annotations = Annotations::start();
    }

    pub fn add(&mut self, test: &Test, verdict: Verdict, time: Duration) {
        let entry = Entry::new(test, verdict, time, &self.root);
        if let (Some(file), Ok(())) = (&mut self.lines, &self.result) {
            let json = serde_json::to_string(&entry).map_err(io::Error::from);
            self.result = json.and_then(|json| file.write_all((json + "\n").as_bytes()));
        }
        if self.junit.is_some() || self.annotations.is_some() {
            self.entries.insert(key_of(test), entry);
        }
    }

    /// Those of `tests` that have not ended fail in the JUnit file, which would otherwise look like a pass.
    pub fn finish<'a>(mut self, tests: impl Iterator<Item = &'a Test>) -> Result<()> {
        if let Some(annotations) = self.annotations {
            annotations.finish(self.entries.values(), &self.root);
        }
        if let Some(path) = &self.junit {
            for test in tests {
                self.entries.entry(key_of(test)).or_insert_with(|| {
                    let verdict = Verdict {
                        reason: Some("the run was stopped before this test ended".into()),
                        ..Verdict::new(Outcome::Failed, 0)
                    };
                    Entry::new(test, verdict, Duration::ZERO, &self.root)
                });
            }
            let entries = Vec::from_iter(self.entries.into_values());
            junit::write(path, &entries).context("could not write the JUnit file")?;
        }
        self.result.context("could not write the report")
    }
}

fn key_of(test: &Test) -> (String, String) {
    (test.binary.to_string(), test.name.clone())
}
