//! The entries that each change needs, given what the run has done so far.

use std::collections::{BTreeSet, HashSet};
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::change::Change;
use super::entry::{self, Attributes, Was};
use super::log::Log;
use super::others::Others;
use super::{contents, writers};

/// A device, an inode, and its birth, as an inode's number is soon used again.
type FileId = (u64, u64, Option<SystemTime>);

/// What needs no saving, or no more.
#[derive(Default)]
pub struct Known {
    /// The paths at which the run has made something.
    created: BTreeSet<PathBuf>,
    /// What it has made and then given another name.
    own: HashSet<FileId>,
    /// The files whose contents are saved.
    saved: HashSet<FileId>,
}

pub struct Entries<'a> {
    pub log: &'a mut Log,
    pub others: &'a mut Others,
    pub known: &'a mut Known,
}

fn id(file: &Metadata) -> FileId {
    (file.dev(), file.ino(), file.created().ok())
}

fn found(path: &Path) -> Option<Metadata> {
    path.symlink_metadata().ok()
}

impl Known {
    /// Whether something is at `path` that the run has not made.
    pub fn is_anothers(&self, path: &Path) -> bool {
        !self.created.contains(path) && found(path).is_some_and(|it| !self.own.contains(&id(&it)))
    }

    /// What is at `path` or below is about to move or be replaced, so its path says no more.
    fn forget_path(&mut self, path: &Path) {
        let from_there = self.created.range(path.to_owned()..);
        for path in Vec::from_iter(from_there.take_while(|it| it.starts_with(path)).cloned()) {
            self.own.extend(found(&path).as_ref().map(id));
            self.created.remove(&path);
        }
    }
}

impl Entries<'_> {
    /// A change that `leaves_private` moves a file out of the temporary folder, where it was not watched.
    pub fn add(&mut self, change: &Change, leaves_private: bool) -> io::Result<()> {
        match change {
            Change::Write { path, .. } => {
                self.others.expect(path, 1)?;
                self.save_contents(path)
            }
            Change::Truncate(path) => {
                self.others.allow_write(path)?;
                self.save_contents(path)
            }
            Change::Create(path) => self.create(path),
            Change::Remove(path) => self.remove(path),
            Change::Attributes(path) => {
                // Setting its time alone counts as a write.
                self.others.allow_write(path)?;
                // A folder's mode decides whether what is in it can be removed.
                match found(path).filter(|it| it.is_dir() || self.known.is_anothers(path)) {
                    Some(it) => (self.log).add(path, Was::Attributes(Attributes::of(path, &it))),
                    None => Ok(()),
                }
            }
            Change::Link([from, to]) => {
                self.others.expect(to, 0)?;
                self.known.forget_path(from);
                self.known.forget_path(to);
                self.log.add(to, Was::Absent)
            }
            Change::Rename([from, to]) => {
                let moved = from.symlink_metadata()?;
                if leaves_private && !moved.is_dir() {
                    self.create(from)?;
                }
                self.expect_move(from, to, leaves_private)?;
                self.remove(to)?;
                self.known.forget_path(from);
                self.known.forget_path(to);
                let (to, inode) = (to.into(), moved.ino());
                self.log.add(from, Was::Moved { to, inode })
            }
            Change::Exchange([one, other]) => {
                self.expect_move(one, other, leaves_private)?;
                self.expect_move(other, one, false)?;
                self.known.forget_path(one);
                self.known.forget_path(other);
                let (other, inode) = (other.into(), one.symlink_metadata()?.ino());
                self.log.add(one, Was::Exchanged { other, inode })
            }
        }
    }

    fn create(&mut self, path: &Path) -> io::Result<()> {
        self.others.expect(path, 0)?;
        self.known.created.insert(path.into());
        self.log.add(path, Was::Absent)
    }

    fn save_contents(&mut self, path: &Path) -> io::Result<()> {
        let Some(file) = found(path) else {
            return self.create(path);
        };
        if !self.known.is_anothers(path) || self.known.saved.contains(&id(&file)) {
            return Ok(());
        } else if writers::has_writer(path) {
            return Err(io::Error::other("it is open for writing already"));
        }
        let (copy, attributes) = (self.log.next_copy(), Attributes::of(path, &file));
        contents::copy(path, &copy)?;
        let copy = copy.into();
        self.log.add(path, Was::Written { copy, attributes })?;
        self.known.saved.insert(id(&file));
        Ok(())
    }

    fn remove(&mut self, path: &Path) -> io::Result<()> {
        match found(path) {
            Some(it) if it.is_dir() => self.log.add(path, Was::Folder(Attributes::of(path, &it))),
            Some(it) if self.known.is_anothers(path) => {
                self.others.expect(path, 0)?;
                let (copy, inode) = (self.log.next_copy(), it.ino());
                entry::duplicate(path, &copy)?;
                let copy = copy.into();
                self.log.add(path, Was::Unlinked { copy, inode })
            }
            _ => Ok(()),
        }
    }

    /// A file that is open as it moves is closed under its new name.
    fn expect_move(&mut self, from: &Path, to: &Path, may_be_open: bool) -> io::Result<()> {
        let open = self.others.expect(from, 0)?;
        let events = open.saturating_add(1 + u32::from(may_be_open));
        self.others.expect(to, events).map(drop)
    }
}
