//! Making and listing directories.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::{FileType, Metadata};
use std::future::poll_fn;
use std::os::unix::fs::{DirBuilderExt, DirEntryExt};
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::{fmt, fs, io};

use futures_core::Stream;

use crate::io::unblock;

/// How many entries one trip to the pool brings.
const BATCH: usize = 64;

/// Makes directories, as [`std::fs::DirBuilder`] does.
#[derive(Debug, Default)]
pub struct DirBuilder {
    recursive: bool,
    mode: Option<u32>,
}

impl DirBuilder {
    /// Starts with the behaviour of [`create_dir`](super::create_dir).
    pub fn new() -> Self {
        Self::default()
    }

    /// Also makes missing parents, and accepts a directory that exists.
    pub fn recursive(&mut self, recursive: bool) -> &mut Self {
        self.recursive = recursive;
        self
    }

    /// Sets the permissions of new directories, before the umask. The default is `0o777`.
    pub fn mode(&mut self, mode: u32) -> &mut Self {
        self.mode = Some(mode);
        self
    }

    /// Makes the directory at `path`.
    pub async fn create(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let (mut builder, path) = (fs::DirBuilder::new(), path.as_ref().to_owned());
        builder
            .recursive(self.recursive)
            .mode(self.mode.unwrap_or(0o777));
        unblock(move || builder.create(path)).await
    }
}

/// Lists a directory, in no particular order and without `.` and `..`.
pub async fn read_dir(path: impl AsRef<Path>) -> io::Result<ReadDir> {
    let path = path.as_ref().to_owned();
    let batch = unblock(move || fs::read_dir(path).map(Batch::read)).await?;
    Ok(ReadDir { batch, job: None })
}

/// The entries of a directory, from [`read_dir`].
#[must_use = "streams do nothing unless polled"]
pub struct ReadDir {
    batch: Batch,
    job: Option<AssertUnwindSafe<Job>>,
}

type Job = Pin<Box<dyn Future<Output = io::Result<Batch>> + Send + Sync>>;

struct Batch {
    entries: VecDeque<io::Result<DirEntry>>,
    rest: Option<fs::ReadDir>,
}

impl Batch {
    fn read(mut rest: fs::ReadDir) -> Self {
        let wrap = |entry: fs::DirEntry| DirEntry {
            file_type: entry.file_type().ok(),
            entry: Arc::new(entry),
        };
        let entries: VecDeque<_> = rest
            .by_ref()
            .take(BATCH)
            .map(|entry| entry.map(wrap))
            .collect();
        let rest = (entries.len() == BATCH).then_some(rest);
        Self { entries, rest }
    }
}

impl ReadDir {
    /// The next entry, or `None` after the last. Dropping the future loses none.
    pub async fn next_entry(&mut self) -> io::Result<Option<DirEntry>> {
        poll_fn(|cx| self.poll_next_entry(cx)).await
    }

    /// [`next_entry`](Self::next_entry) for hand-written futures. Only the latest waker is kept.
    pub fn poll_next_entry(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Option<DirEntry>>> {
        loop {
            if let Some(job) = &mut self.job {
                let batch = ready!(job.as_mut().poll(cx));
                self.job = None;
                self.batch = batch?;
            }
            if let Some(entry) = self.batch.entries.pop_front() {
                return Poll::Ready(entry.map(Some));
            }
            let Some(rest) = self.batch.rest.take() else {
                return Poll::Ready(Ok(None));
            };
            self.job = Some(AssertUnwindSafe(Box::pin(unblock(|| {
                Ok(Batch::read(rest))
            }))));
        }
    }
}

impl Stream for ReadDir {
    type Item = io::Result<DirEntry>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.poll_next_entry(cx).map(Result::transpose)
    }
}

impl fmt::Debug for ReadDir {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReadDir").finish_non_exhaustive()
    }
}

/// One name in a directory.
#[derive(Debug)]
pub struct DirEntry {
    entry: Arc<fs::DirEntry>,
    /// Most file systems give it with the name, which saves a trip to the pool.
    file_type: Option<FileType>,
}

impl DirEntry {
    /// The path that was listed, joined with this entry's name.
    pub fn path(&self) -> PathBuf {
        self.entry.path()
    }

    /// The name alone.
    pub fn file_name(&self) -> OsString {
        self.entry.file_name()
    }

    /// The inode number.
    pub fn ino(&self) -> u64 {
        self.entry.ino()
    }

    /// Describes the entry, without following a link.
    pub async fn metadata(&self) -> io::Result<Metadata> {
        let entry = self.entry.clone();
        unblock(move || entry.metadata()).await
    }

    /// Whether it is a file, a directory or a link.
    pub async fn file_type(&self) -> io::Result<FileType> {
        match self.file_type {
            Some(known) => Ok(known),
            None => Ok(self.metadata().await?.file_type()),
        }
    }
}
