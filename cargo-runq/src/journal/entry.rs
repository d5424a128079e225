//! What undoes one change. An entry is written before its call, which may then fail, so undoing
//! first looks at what is there.

use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown, symlink};
use std::path::Path;

use rustix::fs::{self as unix, AtFlags, CWD, FileType, RenameFlags, Timespec, XattrFlags};
use serde::{Deserialize, Serialize};

use super::contents;

/// The most that Linux allows for an extended attribute, and for the list of their names.
const XATTR_MAX: usize = 1 << 16;

/// A path is kept as a string of the OS, since it need not be UTF-8.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub path: OsString,
    pub was: Was,
}

/// What was at the path before the change.
#[derive(Serialize, Deserialize)]
pub enum Was {
    Absent,
    /// A file that is about to be written. `copy` has its contents.
    Written {
        copy: OsString,
        attributes: Attributes,
    },
    /// Anything but a folder, about to lose this name. `copy` is another name for it, or its like.
    Unlinked {
        copy: OsString,
        inode: u64,
    },
    /// A folder that is about to be removed.
    Folder(Attributes),
    Attributes(Attributes),
    /// The inode that is about to be renamed.
    Moved {
        to: OsString,
        inode: u64,
    },
    /// The inode that is about to change places with `other`.
    Exchanged {
        other: OsString,
        inode: u64,
    },
    /// This is no change of the test's. Something else has changed the path, so it is left alone.
    ChangedByAnother,
}

#[derive(Serialize, Deserialize, PartialEq)]
pub struct Attributes {
    mode: u32,
    owner: (u32, u32),
    /// Of the last access and the last change of contents, in seconds and nanoseconds.
    times: [(i64, i64); 2],
    extended: Vec<(OsString, Vec<u8>)>,
}

impl Entry {
    /// Those that undoing it changes.
    pub fn paths(&self) -> impl Iterator<Item = &OsString> {
        let other = match &self.was {
            Was::Moved { to: other, .. } | Was::Exchanged { other, .. } => Some(other),
            _ => None,
        };
        [&self.path].into_iter().chain(other)
    }

    /// Fails if the path does not end up as it was.
    pub fn undo(&self) -> io::Result<()> {
        let path = Path::new(&self.path);
        let found = path.symlink_metadata().ok();
        let is_inode = |inode: &u64| found.as_ref().is_some_and(|it| it.ino() == *inode);
        match (&self.was, &found) {
            (Was::Absent, Some(found)) if found.is_dir() => fs::remove_dir(path),
            (Was::Absent, Some(_)) => fs::remove_file(path),
            (Was::Written { copy, attributes }, _) => {
                contents::restore(copy.as_ref(), path)?;
                attributes.restore(path)
            }
            (Was::Unlinked { copy, .. }, None) => duplicate(copy.as_ref(), path),
            (Was::Unlinked { inode, .. }, _) if !is_inode(inode) => {
                Err(ErrorKind::AlreadyExists.into())
            }
            (Was::Folder(attributes), None) => {
                fs::create_dir(path)?;
                attributes.restore(path)
            }
            (Was::Attributes(attributes), Some(_)) => attributes.restore(path),
            // It was the run's own, and has been removed.
            (Was::Moved { to, .. }, _) if fs::symlink_metadata(to).is_err() => Ok(()),
            (Was::Moved { to, .. }, None) => fs::rename(to, path),
            (Was::Moved { inode, .. }, _) if !is_inode(inode) => {
                Err(ErrorKind::AlreadyExists.into())
            }
            (Was::Exchanged { other, inode }, _) if !is_inode(inode) => {
                let flags = RenameFlags::EXCHANGE;
                Ok(unix::renameat_with(CWD, path, CWD, &**other, flags)?)
            }
            _ => Ok(()),
        }
    }
}

impl Attributes {
    pub fn of(path: &Path, metadata: &Metadata) -> Self {
        let mut buffer = vec![0; XATTR_MAX];
        // Many file systems have none.
        let length = unix::llistxattr(path, &mut buffer[..]).unwrap_or(0);
        let names = buffer[..length].to_vec();
        let extended = names.split(|&byte| byte == 0).filter_map(|name| {
            let name = OsStr::from_bytes(name);
            let length = unix::lgetxattr(path, name, &mut buffer[..]).ok()?;
            Some((name.to_owned(), buffer[..length].to_vec()))
        });
        Self {
            mode: metadata.mode(),
            owner: (metadata.uid(), metadata.gid()),
            times: [
                (metadata.atime(), metadata.atime_nsec()),
                (metadata.mtime(), metadata.mtime_nsec()),
            ],
            extended: extended.collect(),
        }
    }

    /// Only a failure to set the mode is an error. A user may write a file, or remove it, and yet
    /// have no right to set the rest.
    fn restore(&self, path: &Path) -> io::Result<()> {
        let now = Self::of(path, &path.symlink_metadata()?);
        if now.owner != self.owner {
            _ = lchown(path, Some(self.owner.0), Some(self.owner.1));
        }
        if now.mode != self.mode {
            fs::set_permissions(path, Permissions::from_mode(self.mode))?;
        }
        if now.extended != self.extended {
            for (name, _) in &now.extended {
                _ = unix::lremovexattr(path, &**name);
            }
            for (name, value) in &self.extended {
                _ = unix::lsetxattr(path, &**name, value, XattrFlags::empty());
            }
        }
        if now.times[1] != self.times[1] {
            let [last_access, last_modification] =
                (self.times).map(|(tv_sec, tv_nsec)| Timespec { tv_sec, tv_nsec });
            let times = unix::Timestamps {
                last_access,
                last_modification,
            };
            _ = unix::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW);
        }
        Ok(())
    }
}

/// Gives `from`, which is no folder, the further name `to`. Across file systems it makes a copy.
pub fn duplicate(from: &Path, to: &Path) -> io::Result<()> {
    if fs::hard_link(from, to).is_ok() {
        return Ok(());
    }
    let metadata = from.symlink_metadata()?;
    let attributes = Attributes::of(from, &metadata);
    match FileType::from_raw_mode(metadata.mode()) {
        FileType::RegularFile => contents::copy(from, to)?,
        FileType::Symlink => symlink(fs::read_link(from)?, to)?,
        special => unix::mknodat(CWD, to, special, metadata.mode().into(), metadata.rdev())?,
    }
    attributes.restore(to)
}
