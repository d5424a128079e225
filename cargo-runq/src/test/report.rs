//! The file of `--report`. Each line is written as its test ends, so an interrupted run keeps them.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use super::outcome::Verdict;
use super::suite::Test;

pub struct Report {
    file: Option<File>,
    /// The first failure to write.
    result: io::Result<()>,
}

#[derive(Serialize)]
struct Line<'a> {
    test: &'a str,
    target: &'a str,
    target_kind: &'a str,
    package: &'a str,
    #[serde(flatten)]
    verdict: &'a Verdict,
}

impl Report {
    pub fn create(path: Option<&Path>) -> Result<Self> {
        let create = |path: &Path| {
            File::create(path).with_context(|| format!("could not create {}", path.display()))
        };
        Ok(Self {
            file: path.map(create).transpose()?,
            result: Ok(()),
        })
    }

    pub fn add(&mut self, test: &Test, verdict: &Verdict) {
        let (Some(file), Ok(())) = (&mut self.file, &self.result) else {
            return;
        };
        let line = Line {
            test: &test.name,
            target: &test.binary.target,
            target_kind: test.binary.kind,
            package: &test.binary.package,
            verdict,
        };
        let json = serde_json::to_string(&line).map_err(io::Error::from);
        self.result = json.and_then(|json| file.write_all((json + "\n").as_bytes()));
    }

    pub fn finish(self) -> Result<()> {
        self.result.context("could not write the report")
    }
}
