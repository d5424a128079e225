//! Runs jobs side by side, and hands each verdict to the console and the report.
//!
//! It goes in three rounds: the searches, the real runs, and one at a time, those that are tried again.

use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::console::Console;
use super::deferred::{Deferred, Next};
use super::outcome::{Outcome, Verdict};
use super::plan::{Job, Mode};
use super::process::Processes;
use super::progress::Progress;
use super::real::Real;
use super::report::Report;
use super::search;

const REDRAW_INTERVAL: Duration = Duration::from_millis(200);
/// What a test prints when another has taken its port, or the name of its file or database.
const TAKEN_PORT: &[&str] = &["AddrInUse", "already in use"];
const TAKEN_NAME: &[&str] = &["AlreadyExists", "already exists", "File exists"];

pub struct Runner<'a> {
    jobs: &'a [Job<'a>],
    processes: &'a Processes,
    captures: bool,
    progress: Vec<Progress>,
}

/// A job's turn in one round.
struct Turn {
    index: usize,
    /// Absent in the first round.
    deferred: Option<Deferred>,
    /// What its earlier turns took.
    time: Duration,
}

enum Event {
    Started(usize),
    /// `None` if the job was stopped.
    Ended(usize, Result<Option<Box<Next>>>, Duration),
}

impl<'a> Runner<'a> {
    pub fn new(jobs: &'a [Job<'a>], processes: &'a Processes, captures: bool) -> Self {
        Self {
            jobs,
            processes,
            captures,
            progress: jobs.iter().map(|_| Progress::default()).collect(),
        }
    }

    /// Returns when every job has ended, or the run has been stopped by a signal or an error.
    pub fn run(
        &self,
        threads: usize,
        console: &mut Console<'_>,
        report: &mut Report,
    ) -> Result<()> {
        let mut turns = Vec::from_iter((0..self.jobs.len()).map(|index| Turn {
            index,
            deferred: None,
            time: Duration::ZERO,
        }));
        for threads in [threads, threads, 1] {
            turns = self.round(turns, threads, console, report)?;
        }
        Ok(())
    }

    /// Gives the turns of the next round.
    fn round(
        &self,
        turns: Vec<Turn>,
        threads: usize,
        console: &mut Console<'_>,
        report: &mut Report,
    ) -> Result<Vec<Turn>> {
        // With no buffer, a test's line is printed before the next test can print anything.
        let (sender, events) = mpsc::sync_channel(0);
        let threads = threads.min(turns.len());
        let turns = Mutex::new(turns.into_iter());
        let next_turn = || turns.lock().unwrap_or_else(PoisonError::into_inner).next();
        let progress = |index: usize| self.progress[index].get();
        let (mut later, mut error) = (Vec::new(), None);
        thread::scope(|scope| {
            for sender in vec![sender; threads] {
                scope.spawn(move || {
                    while let Some(turn) = next_turn() {
                        self.take(turn, threads == 1, &sender);
                    }
                });
            }
            loop {
                match events.recv_timeout(REDRAW_INTERVAL) {
                    Ok(Event::Started(index)) => console.started(index),
                    Ok(Event::Ended(index, Ok(Some(next)), time)) => match *next {
                        Next::Done(verdict) => {
                            report.add(self.jobs[index].test, &verdict);
                            console.ended(index, &verdict, time);
                        }
                        Next::Run(deferred) => {
                            console.deferred(index);
                            let deferred = Some(deferred);
                            later.push(Turn {
                                index,
                                deferred,
                                time,
                            });
                        }
                    },
                    Ok(Event::Ended(index, stopped, _)) => {
                        console.stopped(index, progress(index).schedules);
                        error = error.take().or(stopped.err());
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => break,
                }
                console.redraw(progress);
            }
        });
        later.sort_by_key(|it| it.index);
        error.map_or(Ok(later), Err)
    }

    fn take(
        &self,
        Turn {
            index,
            deferred,
            time,
        }: Turn,
        is_alone: bool,
        events: &SyncSender<Event>,
    ) {
        let start = Instant::now();
        let next = if self.processes.is_stopped() {
            Ok(deferred.and_then(Deferred::give_up))
        } else {
            _ = events.send(Event::Started(index));
            self.advance(index, deferred, is_alone)
        };
        if next.is_err() {
            self.processes.stop();
        }
        let next = next.map(|it| it.map(Box::new));
        _ = events.send(Event::Ended(index, next, time + start.elapsed()));
    }

    fn advance(
        &self,
        index: usize,
        deferred: Option<Deferred>,
        is_alone: bool,
    ) -> Result<Option<Next>> {
        let Job {
            test,
            mode,
            timeout,
        } = &self.jobs[index];
        let real = Real {
            test,
            processes: self.processes,
            progress: &self.progress[index],
            captures: self.captures,
            timeout: *timeout,
        };
        let may_be_collision = |failure: &Verdict| {
            let says = |signs: &[&str]| signs.iter().any(|it| failure.output.contains(it));
            // `--real` undoes nothing, so a name that is taken would stay so.
            !is_alone && (says(TAKEN_PORT) || says(TAKEN_NAME) && !matches!(mode, Mode::Real))
        };
        Ok(match (deferred, mode) {
            (Some(deferred), _) => deferred.run(real, may_be_collision)?,
            (None, Mode::Ignore) => Some(Next::Done(Verdict::new(Outcome::Ignored, 0))),
            (None, Mode::Real) => Some(Next::Run(Deferred::plain())),
            (None, Mode::OnlyReal) => {
                let cause = "the metadata lists it under `real`";
                Some(Next::Run(Deferred::instead(cause.into())))
            }
            (None, Mode::Search(settings) | Mode::OnlyOnce(settings)) => {
                search::run(real, settings)?
            }
        })
    }
}
