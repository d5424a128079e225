//! The results in the forms that programs read.

mod entry;
mod github;
mod junit;

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use self::entry::Entry;
use self::github::Annotations;
use super::outcome::Verdict;
use super::suite::Test;
use crate::cli::TestOptions;

pub struct Report {
    /// The workspace's folder.
    root: PathBuf,
    /// Each line is written as its test ends, so an interrupted run keeps them.
    lines: Option<File>,
    /// The first failure to write one.
    result: io::Result<()>,
    junit: Option<File>,
    annotations: Option<Annotations>,
    /// For the forms that are written at the end.
    entries: Vec<Entry>,
}

impl Report {
    pub fn create(options: &TestOptions, root: &Path) -> Result<Self> {
        let create = |path: &PathBuf| {
            File::create(path).with_context(|| format!("could not create {}", path.display()))
        };
        Ok(Self {
            root: root.into(),
            lines: options.report.as_ref().map(create).transpose()?,
            result: Ok(()),
            junit: options.junit.as_ref().map(create).transpose()?,
            annotations: None,
            entries: Vec::new(),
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
            self.entries.push(entry);
        }
    }

    pub fn finish(mut self) -> Result<()> {
        (self.entries)
            .sort_by(|one, other| (&one.binary, &one.test).cmp(&(&other.binary, &other.test)));
        if let Some(annotations) = self.annotations {
            annotations.finish(&self.entries, &self.root);
        }
        let junit = self
            .junit
            .map_or(Ok(()), |file| junit::write(file, &self.entries));
        junit.context("could not write the JUnit file")?;
        self.result.context("could not write the report")
    }
}
