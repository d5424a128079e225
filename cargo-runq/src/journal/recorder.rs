//! Follows one run after another: when each takes the turn, and what of it goes into a log.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, io};

use super::change::Change;
use super::entries::{Entries, Known};
use super::entry::Was;
use super::log::Log;
use super::others::Others;
use super::paths;
use super::store::Journals;
use super::turns::Turn;

/// A real run that has waited this long for the turn may fail for that.
const NOTICEABLE: Duration = Duration::from_millis(10);

/// A kind of run.
#[derive(Clone)]
pub enum Run {
    /// It must stay in the simulation. The command empties this temporary folder after it, so
    /// changes there need no entry.
    Schedule(PathBuf),
    /// It needs no turn for what it makes in the system's temporary folder, as most such tests do.
    Real,
}

pub struct Recorder {
    journals: Arc<Journals>,
    /// Present from the start of a run until it is undone or kept.
    current: Option<Current>,
    /// Made when it is first needed, and then kept, as closing it is slow.
    others: Option<Others>,
    /// Set once something else has changed a file of a run that has been undone.
    has_met_another: bool,
    /// The time spent waiting for other tests.
    pub waited: Duration,
}

struct Current {
    run: Run,
    turn: Turn,
    was_delayed: bool,
    has_met_another: bool,
    log: Option<Log>,
    /// Set once a name has passed into or out of a schedule's temporary folder, where a file that
    /// matters may then be.
    records_everything: bool,
    /// What a real run has made directly in the system's temporary folder.
    own_temporaries: HashSet<PathBuf>,
    known: Known,
}

impl Recorder {
    pub fn new(journals: Arc<Journals>) -> Self {
        Self {
            journals,
            current: None,
            others: None,
            has_met_another: false,
            waited: Duration::ZERO,
        }
    }

    pub fn run(&self) -> Option<&Run> {
        self.current.as_ref().map(|it| &it.run)
    }

    pub fn has_changes(&self) -> bool {
        self.current.as_ref().is_some_and(|it| it.log.is_some())
    }

    /// Whether the run may have gone otherwise because of another test.
    pub fn was_disturbed(&self) -> bool {
        (self.current.as_ref()).is_some_and(|it| it.was_delayed || it.turn.has_met_writer())
    }

    /// Undoes the last run first. One that `takes_turn` from the start cannot be disturbed.
    pub fn begin(&mut self, run: Run, takes_turn: bool) -> io::Result<()> {
        self.undo()?;
        let start = Instant::now();
        let turn = self.journals.turns.begin(takes_turn)?;
        self.waited += start.elapsed();
        self.current = Some(Current {
            run,
            turn,
            was_delayed: false,
            has_met_another: false,
            log: None,
            records_everything: false,
            own_temporaries: HashSet::new(),
            known: Known::default(),
        });
        Ok(())
    }

    pub fn undo(&mut self) -> io::Result<()> {
        let kept = self.journals.kept.clone();
        self.note_others()?;
        self.has_met_another |= self.current.as_ref().is_some_and(|it| it.has_met_another);
        self.end(|log| log.undo(&kept))
    }

    pub fn keep(&mut self) -> io::Result<()> {
        // This run has overwritten what was left alone after an earlier one.
        match self.has_met_another {
            true => self.undo(),
            false => self.end(Log::discard),
        }
    }

    fn end(&mut self, close: impl FnOnce(Log) -> io::Result<()>) -> io::Result<()> {
        // The turn is given up only after the files are as they should be.
        let mut current = self.current.take();
        if let Some(log) = current.as_mut().and_then(|it| it.log.take()) {
            close(log)?;
            self.others.iter_mut().for_each(Others::clear);
        }
        Ok(())
    }

    pub fn take_turn(&mut self) -> io::Result<()> {
        if let Some(current) = &mut self.current {
            let start = Instant::now();
            current.turn.take()?;
            current.was_delayed |= matches!(current.run, Run::Real) && start.elapsed() > NOTICEABLE;
            self.waited += start.elapsed();
        }
        Ok(())
    }

    /// Adds to the log each of its paths that something else has changed.
    pub fn note_others(&mut self) -> io::Result<()> {
        // With no log, this only drops the events from before the run.
        let changed = self.others.as_mut().map(Others::changes);
        if let Some(Current {
            log: Some(log),
            has_met_another,
            ..
        }) = &mut self.current
        {
            for path in changed.unwrap_or_default() {
                *has_met_another = true;
                log.add(&path, Was::ChangedByAnother)?;
            }
            log.mark_current();
        }
        Ok(())
    }

    /// After an error, the change must not be made.
    pub fn record(&mut self, change: &Change) -> io::Result<()> {
        let Some(current) = &mut self.current else {
            return Ok(());
        };
        let paths = change.paths();
        if paths.iter().any(|it| it.starts_with(&self.journals.folder)) {
            return Err(io::Error::other("it is part of the journal"));
        } else if paths
            .iter()
            .all(|it| current.is_private(it) || paths::is_kernels(it))
        {
            return Ok(());
        }
        let leaves_private = current.is_private(&paths[0]);
        current.records_everything |= paths.iter().any(|it| current.is_private(it));
        if !paths.iter().all(|it| current.claim_temporary(it)) {
            // Until then, the files may be as another test has them.
            self.take_turn()?;
        }
        if change.is_idle() {
            return Ok(());
        }
        self.note_others()?;
        let current = self.current.as_mut().expect("a run is under way");
        // It may have saved what another test had put there, and go on to restore that.
        if current.turn.has_met_writer() && paths.iter().any(|it| current.known.is_anothers(it)) {
            return Err(io::Error::other("another test has been changing files"));
        }
        let log = match &mut current.log {
            Some(log) => log,
            none => none.insert(Log::create(&self.journals.folder)?),
        };
        let others = match &mut self.others {
            Some(others) => others,
            none => none.insert(Others::new()?),
        };
        let known = &mut current.known;
        Entries { log, others, known }.add(change, leaves_private)
    }
}

impl Current {
    fn is_private(&self, path: &Path) -> bool {
        let is_inside = matches!(&self.run, Run::Schedule(folder) if path.starts_with(folder));
        is_inside && !self.records_everything
    }

    /// Whether this is a real run, and `path` is its own in the system's temporary folder.
    fn claim_temporary(&mut self, path: &Path) -> bool {
        if !matches!(self.run, Run::Real) {
            return false;
        } else if path.ancestors().any(|it| self.own_temporaries.contains(it)) {
            return true;
        }
        let is_new =
            path.parent() == env::temp_dir().canonicalize().ok().as_deref() && !path.exists();
        self.own_temporaries.extend(is_new.then(|| path.to_owned()));
        is_new
    }
}
