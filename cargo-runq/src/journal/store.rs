//! The folder of a command's journals, and undoing those that a dead command has left.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{FlockOperation, flock};

use super::log;
use super::turns::Turns;

const JOURNALS: &str = "journals";
const LOCK: &str = "lock";

pub struct Journals {
    pub folder: PathBuf,
    pub(super) kept: PathBuf,
    pub(super) turns: Arc<Turns>,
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
        }))
    }

    /// Leaves the folder to the janitor.
    pub fn release(&self) {
        _ = flock(&self.lock, FlockOperation::Unlock);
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
