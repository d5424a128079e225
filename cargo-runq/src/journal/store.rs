//! The folder of a command's journals, and undoing those that a dead command has left.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use rustix::fs::{FlockOperation, flock};

use super::filter::Listener;
use super::log;
use super::turns::Turns;

const JOURNALS: &str = "journals";
const LOCK: &str = "lock";

pub struct Journals {
    pub folder: PathBuf,
    pub(super) kept: PathBuf,
    pub(super) turns: Arc<Turns>,
    listeners: Mutex<Vec<Weak<Listener>>>,
    lock: File,
}

impl Journals {
    /// `ours` is the command's own folder in the target folder.
    pub fn create(ours: &Path) -> io::Result<Arc<Self>> {
        fs::create_dir_all(ours.join(JOURNALS))?;
        let parent = ours.join(JOURNALS).canonicalize()?;
        let folder = tempfile::Builder::new().prefix("").tempdir_in(&parent)?;
        // It is locked before it has its name, or another command could take us for dead.
        let lock = tempfile::NamedTempFile::new_in(&folder)?;
        flock(&lock, FlockOperation::LockExclusive)?;
        Ok(Arc::new(Self {
            lock: lock.persist(folder.path().join(LOCK))?,
            kept: kept_beside(folder.path()),
            folder: folder.keep(),
            turns: Turns::new(parent.with_file_name(".runq-turn")),
            listeners: Mutex::default(),
        }))
    }

    pub(super) fn add_listener(&self, listener: &Arc<Listener>) {
        let mut listeners = self
            .listeners
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        listeners.retain(|it| it.strong_count() > 0);
        listeners.push(Arc::downgrade(listener));
    }

    /// Leaves the folder to the janitor. Gives the listener of each filter that some process still
    /// has, such as a daemon that a test has started. Each needs a relay.
    pub fn release(&self) -> Vec<Stdio> {
        _ = flock(&self.lock, FlockOperation::Unlock);
        let listeners = self
            .listeners
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let in_use = listeners.iter().filter_map(Weak::upgrade);
        in_use
            .flat_map(|it| it.0.try_clone())
            .map(Into::into)
            .collect()
    }
}

/// Undoes what is left in the `folder` of a command that has just ended, and removes that.
pub fn undo_all(folder: &Path) -> io::Result<()> {
    undo_if_dead(folder, false)
}

/// Undoes what earlier commands have left, when they were killed together with their janitors.
pub fn recover(ours: &Path) -> io::Result<()> {
    for folder in fs::read_dir(ours.join(JOURNALS)).into_iter().flatten() {
        undo_if_dead(&folder?.path(), true)?;
    }
    Ok(())
}

fn undo_if_dead(folder: &Path, is_stale: bool) -> io::Result<()> {
    let operation = match is_stale {
        true => FlockOperation::NonBlockingLockExclusive,
        false => FlockOperation::LockExclusive,
    };
    let lock = File::open(folder.join(LOCK)).ok();
    let lock = lock.filter(|lock| flock(lock, operation).is_ok());
    // Another process may have done it while we waited.
    if lock.is_none() || !folder.exists() {
        return Ok(());
    }
    let mut logs = Vec::from_iter(fs::read_dir(folder)?.flatten().map(|it| it.path()));
    logs.retain(|it| it.is_dir());
    for log in logs {
        log::undo(&log, &kept_beside(folder), is_stale)?;
    }
    fs::remove_dir_all(folder)
}

fn kept_beside(folder: &Path) -> PathBuf {
    folder.parent().unwrap_or(folder).with_file_name("kept")
}
