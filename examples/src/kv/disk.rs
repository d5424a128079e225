//! Storage that outlives a crash.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use rustix::fs::{FlockOperation, flock};
use rustix::io::Errno;

use super::entry::Key;

/// The one thing that a test supplies, since the simulation has no files.
pub trait Disk: Send + 'static {
    /// What was last stored under `key`.
    fn load(&self, key: &Key) -> io::Result<Option<Vec<u8>>>;

    /// Returns once `bytes` would survive a crash. A crash before then leaves the old bytes or the
    /// new, never a mixture.
    fn store(&mut self, key: &Key, bytes: &[u8]) -> io::Result<()>;
}

/// A file for each key.
pub struct Directory {
    path: PathBuf,
    /// Holds the lock.
    handle: File,
}

impl Directory {
    /// Makes the directory if need be, and locks it: two nodes on one would be a single copy
    /// counted twice.
    pub fn open(path: &Path) -> io::Result<Self> {
        fs::create_dir_all(path)?;
        let (path, handle) = (path.to_owned(), File::open(path)?);
        match flock(&handle, FlockOperation::NonBlockingLockExclusive) {
            Err(Errno::WOULDBLOCK) => return Err(io::Error::other("another node is using it")),
            locked => locked?,
        }
        // The directory may be new, or a crash may have come between a rename and its sync.
        File::open(path.join(".."))?.sync_all()?;
        handle.sync_all()?;
        Ok(Self { path, handle })
    }

    /// In hexadecimal, because `..` is a key and some file systems ignore case.
    fn file(&self, key: &Key) -> PathBuf {
        let hex = |byte| format!("{byte:02x}");
        self.path
            .join(String::from_iter(key.to_string().bytes().map(hex)))
    }
}

impl Disk for Directory {
    fn load(&self, key: &Key) -> io::Result<Option<Vec<u8>>> {
        match fs::read(self.file(key)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some),
        }
    }

    fn store(&mut self, key: &Key, bytes: &[u8]) -> io::Result<()> {
        let draft = self.path.join("kv.draft");
        let mut file = File::create(&draft)?;
        file.write_all(bytes)?;
        file.sync_all()?;
        fs::rename(draft, self.file(key))?;
        self.handle.sync_all()
    }
}
