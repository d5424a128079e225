//! What a person sees of a test run: a line for each test, progress on a terminal, and a summary.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};
use std::{env, mem};

use super::outcome::{Outcome, Verdict};
use super::suite::{Suite, Test};
use crate::cli::LibtestOptions;
use crate::shell::{self, BAD, GOOD, NOTABLE};

/// A running test is named each time that this much has passed.
const SLOW: Duration = Duration::from_secs(60);

pub struct Console<'a> {
    suite: &'a Suite,
    tests: &'a [&'a Test],
    is_quiet: bool,
    shows_output: bool,
    shows_progress: bool,
    is_progress_drawn: bool,
    start: Instant,
    /// When each running test started, and how often it has been called slow.
    running: BTreeMap<usize, (Instant, u32)>,
    outcomes: Vec<Outcome>,
    /// The lines of the failed tests, which the summary repeats.
    failures: Vec<String>,
}

impl<'a> Console<'a> {
    pub fn start(suite: &'a Suite, tests: &'a [&'a Test], options: &LibtestOptions) -> Self {
        let is_quiet = options.quiet || shell::is_quiet();
        if !is_quiet {
            shell::status("Starting", counted(tests.len(), "test"));
        }
        let is_dumb = env::var_os("TERM").is_some_and(|it| it == "dumb");
        Self {
            suite,
            tests,
            is_quiet,
            shows_output: options.show_output,
            shows_progress: io::stderr().is_terminal() && !is_dumb && !options.no_capture,
            is_progress_drawn: false,
            start: Instant::now(),
            running: BTreeMap::new(),
            outcomes: Vec::new(),
            failures: Vec::new(),
        }
    }

    pub fn count(&self, outcome: Outcome) -> usize {
        self.outcomes.iter().filter(|it| **it == outcome).count()
    }

    pub fn started(&mut self, index: usize) {
        self.running.insert(index, (Instant::now(), 0));
    }

    pub fn interrupted(&mut self, index: usize) {
        if let Some((start, _)) = self.running.remove(&index) {
            self.erase();
            shell::labelled(NOTABLE, "STOPPED", self.line(index, start.elapsed()));
        }
    }

    pub fn ended(&mut self, index: usize, verdict: &Verdict, time: Duration) {
        self.running.remove(&index);
        self.outcomes.push(verdict.outcome);
        self.erase();
        let (style, label) = match verdict.outcome {
            Outcome::Passed => (GOOD, "PASS"),
            Outcome::Failed => (BAD, "FAIL"),
            Outcome::Unsimulated => (NOTABLE, "UNSIMULATED"),
            Outcome::Ignored => (NOTABLE, "IGNORED"),
        };
        let mut line = self.line(index, time);
        if verdict.schedules > 1 {
            line += &format!(" ({} schedules)", verdict.schedules);
        }
        let has_failed = verdict.outcome == Outcome::Failed;
        if has_failed || !self.is_quiet {
            shell::labelled(style, label, &line);
            if let Some(reason) = &verdict.reason {
                shell::labelled(style, "", reason);
            }
        }
        if (has_failed || self.shows_output) && !verdict.output.trim().is_empty() {
            let lines = verdict.output.trim_matches('\n').lines();
            let indented: String = lines.map(|line| format!("    {line}\n")).collect();
            shell::line(format_args!("\n{indented}"));
        }
        if has_failed {
            self.failures.push(line);
        }
    }

    pub fn redraw(&mut self) {
        let mut slow = Vec::new();
        for (index, (start, warnings)) in &mut self.running {
            if start.elapsed() > SLOW * (*warnings + 1) {
                *warnings += 1;
                slow.push((*index, start.elapsed()));
            }
        }
        for (index, time) in slow {
            self.erase();
            shell::labelled(NOTABLE, "SLOW", self.line(index, time));
        }
        if self.shows_progress {
            let names = self.running.keys().map(|it| self.tests[*it].name.as_str());
            let text = format!(
                "{:>12} [{:>7}s] {}/{}: {}",
                "Running",
                self.start.elapsed().as_secs(),
                self.outcomes.len(),
                self.tests.len(),
                Vec::from_iter(names).join(", "),
            );
            // Wrapping is off while it is written, so that it is always one line to erase.
            _ = write!(io::stderr(), "\r\x1b[K\x1b[?7l{text}\x1b[?7h\r");
            self.is_progress_drawn = true;
        }
    }

    pub fn finish(&mut self) {
        self.erase();
        let mut parts = vec![format!("{} passed", self.count(Outcome::Passed))];
        let others = [
            (self.count(Outcome::Failed), "failed"),
            (self.count(Outcome::Unsimulated), "unsimulated"),
            (self.count(Outcome::Ignored), "ignored"),
            (self.tests.len() - self.outcomes.len(), "not finished"),
            (self.suite.tests.len() - self.tests.len(), "filtered out"),
        ];
        let others = others.iter().filter(|(count, _)| *count > 0);
        parts.extend(others.map(|(count, what)| format!("{count} {what}")));
        let style = if self.failures.is_empty() { GOOD } else { BAD };
        let time = seconds(self.start.elapsed());
        shell::labelled(
            style,
            "Summary",
            format_args!("{time} {}", parts.join(", ")),
        );
        for line in &self.failures {
            shell::labelled(BAD, "FAIL", line);
        }
        if !self.suite.packages_with_doc_tests.is_empty() {
            let packages = self.suite.packages_with_doc_tests.join(", ");
            let text = format_args!("any doc tests of {packages}; `--real --doc` runs them");
            shell::labelled(NOTABLE, "Skipped", text);
        }
        if self.tests.is_empty() {
            shell::warning("no test was selected");
        }
    }

    fn line(&self, index: usize, time: Duration) -> String {
        let test = self.tests[index];
        format!("{} {} {}", seconds(time), test.binary, test.name)
    }

    fn erase(&mut self) {
        if mem::take(&mut self.is_progress_drawn) {
            _ = write!(io::stderr(), "\r\x1b[K");
        }
    }
}

fn seconds(time: Duration) -> String {
    format!("[{:>7.3}s]", time.as_secs_f64())
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
