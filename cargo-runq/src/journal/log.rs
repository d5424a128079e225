//! The entries of one run, on disk, where they outlive the command.

use std::collections::{BTreeMap, HashSet};
use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::entry::{Entry, Was};
use crate::shell;

/// Starts the name of a command's own folder in the system's temporary folder.
pub const SCRATCH_PREFIX: &str = "runq-";
const LOG: &str = "log";
const CHANGED: &str = "something else has changed it meanwhile";

pub struct Log {
    folder: PathBuf,
    file: File,
    copies: u64,
}

impl Log {
    /// Makes a folder of its own in `parent`.
    pub fn create(parent: &Path) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("").tempdir_in(parent)?;
        let mut options = File::options();
        let file = options.create_new(true).append(true);
        Ok(Self {
            file: file.open(folder.path().join(LOG))?,
            folder: folder.keep(),
            copies: 0,
        })
    }

    pub fn add(&mut self, path: &Path, was: Was) -> io::Result<()> {
        let path = path.into();
        let bytes = postcard::to_allocvec(&Entry { path, was }).map_err(io::Error::other)?;
        self.file.write_all(&bytes)
    }

    /// A new name for a saved file.
    pub fn next_copy(&mut self) -> PathBuf {
        self.copies += 1;
        self.folder.join(self.copies.to_string())
    }

    /// Says that the log has every change by another up to now.
    pub fn mark_current(&self) {
        _ = self.file.set_modified(SystemTime::now());
    }

    pub fn undo(self, kept: &Path) -> io::Result<()> {
        undo(&self.folder, kept, false)
    }

    /// Lets the changes stand.
    pub fn discard(self) -> io::Result<()> {
        fs::remove_file(self.folder.join(LOG))?;
        fs::remove_dir_all(&self.folder)
    }
}

/// Undoes the log in `folder`, and removes that. What cannot be put back is moved into `kept`.
///
/// Nobody has watched the files of a log that `is_stale`, so each that is newer than it is left alone.
pub fn undo(folder: &Path, kept: &Path, is_stale: bool) -> io::Result<()> {
    let log = folder.join(LOG);
    if log.exists() {
        let file = File::options().write(true).open(&log)?;
        let entries = parse(&fs::read(&log)?);
        let watched = file.metadata()?;
        let is_newer = |path: &&OsString| {
            let found = fs::symlink_metadata(path).ok().filter(|it| !it.is_dir());
            let watched = (watched.mtime(), watched.mtime_nsec());
            found.is_some_and(|it| (it.ctime(), it.ctime_nsec()) > watched)
        };
        let mut changed = HashSet::new();
        for (_, entry) in &entries {
            changed.extend(matches!(entry.was, Was::ChangedByAnother).then_some(&entry.path));
            changed.extend(entry.paths().filter(|_| is_stale).filter(is_newer));
        }
        // For each path that is left, the earliest entry has the last word.
        let mut warnings = BTreeMap::new();
        for (start, entry) in entries.iter().rev() {
            let undone = match entry.paths().any(|it| changed.contains(it)) {
                true => Err(io::Error::other(CHANGED)),
                false => entry.undo(),
            };
            if let Err(why) = undone {
                let earlier = earlier_contents(entry, kept)?;
                let warning = warnings.entry(&entry.path).or_insert((why, None));
                warning.1 = earlier.or(warning.1.take());
            } else if let Was::Absent = entry.was {
                warnings.remove(&entry.path);
            }
            // If we are killed, no entry is undone twice.
            file.set_len(*start)?;
        }
        for (path, (why, earlier)) in warnings {
            let earlier =
                earlier.map(|it| format!("; its earlier contents are in {}", it.display()));
            shell::urgent_warning(format_args!(
                "a test changed {}, which is left as it is now ({why}){}",
                path.display(),
                earlier.unwrap_or_default()
            ));
        }
    }
    fs::remove_dir_all(folder)
}

/// Each entry, with where it starts. One that was cut short is left out, as its call was never made.
fn parse(bytes: &[u8]) -> Vec<(u64, Entry)> {
    let (mut entries, mut rest) = (Vec::new(), bytes);
    while let Ok((entry, after)) = postcard::take_from_bytes(rest) {
        entries.push(((bytes.len() - rest.len()) as u64, entry));
        rest = after;
    }
    entries
}

/// Where a user can find what an entry would have put back.
fn earlier_contents(entry: &Entry, kept: &Path) -> io::Result<Option<PathBuf>> {
    match &entry.was {
        Was::Written { copy, .. } | Was::Unlinked { copy, .. } if Path::new(copy).exists() => {
            move_into(kept, copy.as_ref(), entry.path.as_ref()).map(Some)
        }
        Was::Moved { to: other, .. } | Was::Exchanged { other, .. } => {
            let (path, other) = (Path::new(&entry.path), Path::new(other));
            let temporary = env::temp_dir().canonicalize()?;
            let in_scratch = |it: &Path| {
                let inside = it.strip_prefix(&temporary).unwrap_or(Path::new(""));
                inside.to_string_lossy().starts_with(SCRATCH_PREFIX)
            };
            if !in_scratch(other) || in_scratch(path) {
                return Ok(Some(other.into()));
            }
            // That folder is about to be emptied. `kept` may be on another file system.
            let beside = path
                .ancestors()
                .skip(1)
                .find(|it| it.is_dir())
                .unwrap_or(kept);
            Ok(Some(
                move_into(kept, other, path).or_else(|_| move_into(beside, other, path))?,
            ))
        }
        _ => Ok(None),
    }
}

/// Moves `file` into a new folder in `parent`, under the name of `original`.
fn move_into(parent: &Path, file: &Path, original: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(parent)?;
    let folder = tempfile::Builder::new()
        .prefix("kept-")
        .tempdir_in(parent)?;
    let path = folder.path().join(original.file_name().unwrap_or_default());
    fs::rename(file, &path)?;
    _ = folder.keep();
    Ok(path)
}
