//! Runs jobs side by side, and hands each verdict to the console and the report.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::console::Console;
use super::outcome::{Outcome, Verdict};
use super::plan::{Job, Mode};
use super::process::Processes;
use super::report::Report;
use super::{real, search};

const REDRAW_INTERVAL: Duration = Duration::from_millis(200);

pub struct Runner<'a> {
    jobs: &'a [Job<'a>],
    processes: &'a Processes,
    captures: bool,
    next: AtomicUsize,
    /// How many schedules each job has run.
    progress: Vec<AtomicU64>,
}

enum Event {
    Started(usize),
    /// `None` if the job was stopped.
    Ended(usize, Result<Option<Box<Verdict>>>, Duration),
}

impl<'a> Runner<'a> {
    pub fn new(jobs: &'a [Job<'a>], processes: &'a Processes, captures: bool) -> Self {
        Self {
            jobs,
            processes,
            captures,
            next: AtomicUsize::new(0),
            progress: jobs.iter().map(|_| AtomicU64::new(0)).collect(),
        }
    }

    /// Returns when every job has ended, or the run has been stopped by a signal or an error.
    pub fn run(
        &self,
        threads: usize,
        console: &mut Console<'_>,
        report: &mut Report,
    ) -> Result<()> {
        // With no buffer, a test's line is printed before the next test can print anything.
        let (sender, events) = mpsc::sync_channel(0);
        let progress = |index: usize| self.progress[index].load(Ordering::Relaxed);
        let mut result = Ok(());
        thread::scope(|scope| {
            for sender in vec![sender; threads.min(self.jobs.len())] {
                scope.spawn(move || self.work(&sender));
            }
            loop {
                match events.recv_timeout(REDRAW_INTERVAL) {
                    Ok(Event::Started(index)) => console.started(index),
                    Ok(Event::Ended(index, Ok(Some(verdict)), time)) => {
                        report.add(self.jobs[index].test, &verdict);
                        console.ended(index, &verdict, time);
                    }
                    Ok(Event::Ended(index, stopped, _)) => {
                        console.stopped(index, progress(index));
                        if result.is_ok() {
                            result = stopped.map(drop);
                        }
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => break,
                }
                console.redraw(progress);
            }
        });
        result
    }

    fn work(&self, events: &SyncSender<Event>) {
        while !self.processes.is_stopped() {
            let index = self.next.fetch_add(1, Ordering::Relaxed);
            let Some(job) = self.jobs.get(index) else {
                break;
            };
            _ = events.send(Event::Started(index));
            let start = Instant::now();
            let verdict = self.judge(job, &self.progress[index]);
            if verdict.is_err() {
                self.processes.stop();
            }
            let verdict = verdict.map(|it| it.map(Box::new));
            _ = events.send(Event::Ended(index, verdict, start.elapsed()));
        }
    }

    fn judge(&self, Job { test, mode }: &Job<'_>, progress: &AtomicU64) -> Result<Option<Verdict>> {
        Ok(match mode {
            Mode::Ignore => Some(Verdict::new(Outcome::Ignored, 0)),
            Mode::Real => real::run(test, self.processes, self.captures),
            Mode::OnlyReal => real::run_instead(
                test,
                self.processes,
                "the metadata lists it under `real`",
                None,
            ),
            Mode::Search(settings) | Mode::OnlyOnce(settings) => {
                search::run(test, settings, self.processes, progress)?
            }
        })
    }
}
