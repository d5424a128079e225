//! Making and listing directories.

use std::ffi::OsString;
use std::fs::{FileType, Metadata};
use std::future::poll_fn;
use std::io;
use std::path::{Path, PathBuf};
use std::task::{Context, Poll};

use runq_exec_core::fs as native;

use crate::runtime::require_pool;

/// Makes directories.
#[derive(Debug, Default)]
pub struct DirBuilder(native::DirBuilder);

impl DirBuilder {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn recursive(&mut self, recursive: bool) -> &mut Self {
        self.0.recursive(recursive);
        self
    }

    pub fn mode(&mut self, mode: u32) -> &mut Self {
        self.0.mode(mode);
        self
    }

    pub async fn create(&self, path: impl AsRef<Path>) -> io::Result<()> {
        require_pool()?;
        self.0.create(path).await
    }
}

/// Lists a directory.
pub async fn read_dir(path: impl AsRef<Path>) -> io::Result<ReadDir> {
    require_pool()?;
    native::read_dir(path).await.map(ReadDir)
}

/// The entries of a directory.
#[derive(Debug)]
#[must_use = "streams do nothing unless polled"]
pub struct ReadDir(native::ReadDir);

impl ReadDir {
    pub async fn next_entry(&mut self) -> io::Result<Option<DirEntry>> {
        poll_fn(|cx| self.poll_next_entry(cx)).await
    }

    pub fn poll_next_entry(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Option<DirEntry>>> {
        self.0.poll_next_entry(cx).map_ok(|it| it.map(DirEntry))
    }
}

/// One name in a directory.
#[derive(Debug)]
pub struct DirEntry(native::DirEntry);

impl DirEntry {
    pub fn path(&self) -> PathBuf {
        self.0.path()
    }

    pub fn file_name(&self) -> OsString {
        self.0.file_name()
    }

    pub fn ino(&self) -> u64 {
        self.0.ino()
    }

    pub async fn metadata(&self) -> io::Result<Metadata> {
        require_pool()?;
        self.0.metadata().await
    }

    pub async fn file_type(&self) -> io::Result<FileType> {
        self.0.file_type().await
    }
}
