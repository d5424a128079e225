//! Writes down what undoes each change of one run.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::calls::Change;
use super::entry::{self, Attributes, Was};
use super::log::Log;
use super::others::Others;
use super::paths;
use super::store::Journals;
use super::turns::Turn;

/// A kind of run.
pub enum Run {
    /// It must stay in the simulation. The command empties this temporary folder after it, so
    /// changes there need no entry.
    Schedule(PathBuf),
    /// A real run with a time limit, made while other tests are searched.
    Check,
    /// A real run after all searches. As under `cargo test`, it takes no turns.
    Real,
}

pub struct Recorder {
    journals: Arc<Journals>,
    /// Present from the start of a run until it is undone or kept.
    current: Option<Current>,
    /// Made when it is first needed, and then kept, as closing it is slow.
    others: Option<Others>,
    /// The time spent waiting for other tests.
    pub waited: Duration,
}

struct Current {
    run: Run,
    turn: Option<Turn>,
    log: Option<Log>,
    /// Set once a name has passed into or out of the temporary folder, where a file that matters
    /// may then be.
    records_everything: bool,
    /// The paths of what the run has made itself, which needs no saving.
    created: BTreeSet<PathBuf>,
    /// The device and inode of each file whose contents are saved.
    saved: HashSet<(u64, u64)>,
}

impl Recorder {
    pub fn new(journals: Arc<Journals>) -> Self {
        Self {
            journals,
            current: None,
            others: None,
            waited: Duration::ZERO,
        }
    }

    pub fn run(&self) -> Option<&Run> {
        self.current.as_ref().map(|it| &it.run)
    }

    pub fn has_changes(&self) -> bool {
        self.current.as_ref().is_some_and(|it| it.log.is_some())
    }

    /// Undoes the last run first.
    pub fn begin(&mut self, run: Run) -> io::Result<()> {
        self.undo()?;
        let start = Instant::now();
        let turn = (!matches!(run, Run::Real)).then(|| self.journals.turns.begin());
        self.waited += start.elapsed();
        self.current = Some(Current {
            turn,
            run,
            log: None,
            records_everything: false,
            created: BTreeSet::new(),
            saved: HashSet::new(),
        });
        Ok(())
    }

    pub fn undo(&mut self) -> io::Result<()> {
        let kept = self.journals.kept.clone();
        self.note_others()?;
        self.end(|log| log.undo(&kept))
    }

    pub fn keep(&mut self) -> io::Result<()> {
        self.end(Log::discard)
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
        let turn = self.current.as_mut().and_then(|it| it.turn.as_mut());
        let start = Instant::now();
        let taken = turn.map_or(Ok(()), Turn::take);
        self.waited += start.elapsed();
        taken
    }

    /// Adds to the log each of its paths that something else has changed.
    pub fn note_others(&mut self) -> io::Result<()> {
        // With no log, this only drops the events from before the run.
        let changed = self.others.as_mut().map(Others::changes);
        if let Some(log) = self.current.as_mut().and_then(|it| it.log.as_mut()) {
            for path in changed.unwrap_or_default() {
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
        }
        let private = paths.iter().filter(|it| current.is_private(it)).count();
        if private == paths.len() || paths.iter().all(|it| paths::is_kernels(it)) {
            return Ok(());
        }
        current.records_everything |= private > 0;
        // Until then, the files may be as another test has them.
        self.take_turn()?;
        if change.is_idle() {
            return Ok(());
        }
        self.note_others()?;
        let current = self.current.as_mut().expect("a run is under way");
        let log = match &mut current.log {
            Some(log) => log,
            none => none.insert(Log::create(&self.journals.folder)?),
        };
        let others = match &mut self.others {
            Some(others) => others,
            none => none.insert(Others::new()?),
        };
        let mut entries = Entries {
            log,
            others,
            created: &mut current.created,
            saved: &mut current.saved,
        };
        entries.add(change, private > 0)
    }
}

impl Current {
    fn is_private(&self, path: &Path) -> bool {
        let is_inside = matches!(&self.run, Run::Schedule(folder) if path.starts_with(folder));
        is_inside && !self.records_everything
    }
}

struct Entries<'a> {
    log: &'a mut Log,
    others: &'a mut Others,
    created: &'a mut BTreeSet<PathBuf>,
    saved: &'a mut HashSet<(u64, u64)>,
}

impl Entries<'_> {
    /// If the change `is_crossing` the edge of the temporary folder, its file may be open unwatched.
    fn add(&mut self, change: &Change, is_crossing: bool) -> io::Result<()> {
        let found = |path: &Path| path.symlink_metadata().ok();
        match change {
            Change::Write { path, .. } => {
                self.others.expect(path, 1)?;
                match found(path) {
                    Some(file) => self.save_contents(path, &file),
                    None => self.create(path),
                }
            }
            Change::Create(path) => self.create(path),
            Change::Remove(path) => found(path).map_or(Ok(()), |it| self.remove(path, &it)),
            Change::Attributes(path) => {
                // Setting its time alone counts as a write, with no close to follow.
                self.others.expect(path, 1)?;
                match found(path).filter(|_| !self.created.contains(path)) {
                    Some(it) => (self.log).add(path, Was::Attributes(Attributes::of(path, &it))),
                    None => Ok(()),
                }
            }
            Change::Link([_, to]) => {
                self.others.expect(to, 0)?;
                self.forget_created(to);
                self.log.add(to, Was::Absent)
            }
            Change::Rename([from, to]) => {
                self.expect_move(from, to, is_crossing)?;
                if let Some(replaced) = found(to) {
                    self.remove(to, &replaced)?;
                }
                self.forget_created(from);
                self.forget_created(to);
                self.log.add(from, Was::MovedTo(to.into()))
            }
            Change::Exchange([one, other]) => {
                self.expect_move(one, other, is_crossing)?;
                self.expect_move(other, one, is_crossing)?;
                self.forget_created(one);
                self.forget_created(other);
                let (other, inode) = (other.into(), one.symlink_metadata()?.ino());
                self.log.add(one, Was::Exchanged { other, inode })
            }
        }
    }

    fn create(&mut self, path: &Path) -> io::Result<()> {
        self.others.expect(path, 0)?;
        self.created.insert(path.into());
        self.log.add(path, Was::Absent)
    }

    fn save_contents(&mut self, path: &Path, file: &Metadata) -> io::Result<()> {
        if self.created.contains(path) || !self.saved.insert((file.dev(), file.ino())) {
            return Ok(());
        }
        let (copy, attributes) = (self.log.next_copy(), Attributes::of(path, file));
        fs::copy(path, &copy)?;
        let copy = copy.into();
        self.log.add(path, Was::Written { copy, attributes })
    }

    fn remove(&mut self, path: &Path, found: &Metadata) -> io::Result<()> {
        if found.is_dir() {
            return self.log.add(path, Was::Folder(Attributes::of(path, found)));
        } else if self.created.contains(path) {
            return Ok(());
        }
        self.others.expect(path, 0)?;
        let (copy, inode) = (self.log.next_copy(), found.ino());
        entry::duplicate(path, &copy)?;
        let copy = copy.into();
        self.log.add(path, Was::Unlinked { copy, inode })
    }

    /// A file that is open as it moves is closed under its new name.
    fn expect_move(&mut self, from: &Path, to: &Path, is_crossing: bool) -> io::Result<()> {
        let open = self.others.expect(from, 0)?;
        let events = open.saturating_add(1 + u32::from(is_crossing));
        self.others.expect(to, events).map(drop)
    }

    /// What is at `path` or below may no longer be the run's own.
    fn forget_created(&mut self, path: &Path) {
        let from_there = self.created.range(path.to_owned()..);
        let below = Vec::from_iter(from_there.take_while(|it| it.starts_with(path)).cloned());
        below.iter().for_each(|it| _ = self.created.remove(it));
    }
}

impl Change {
    pub fn paths(&self) -> &[PathBuf] {
        match self {
            Self::Write { path, .. } | Self::Create(path) => std::slice::from_ref(path),
            Self::Remove(path) | Self::Attributes(path) => std::slice::from_ref(path),
            Self::Link(paths) | Self::Rename(paths) | Self::Exchange(paths) => paths,
        }
    }

    /// Whether, as the files are now, it will fail or has nothing to change.
    fn is_idle(&self) -> bool {
        let exists = |path: &Path| path.symlink_metadata().is_ok();
        match self {
            Self::Write {
                path,
                may_create,
                may_exist,
            } => match path.symlink_metadata() {
                Ok(found) => !(*may_exist && found.is_file()),
                Err(_) => !may_create,
            },
            Self::Create(path) | Self::Link([_, path]) => exists(path),
            Self::Remove(path) | Self::Attributes(path) => !exists(path),
            Self::Rename([from, to]) => from == to || !exists(from),
            Self::Exchange([one, other]) => !exists(one) || !exists(other),
        }
    }
}
