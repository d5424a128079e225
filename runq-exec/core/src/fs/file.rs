//! An open file.

use std::fs::{FileTimes, Metadata, Permissions};
use std::future::poll_fn;
use std::io::{self, IoSlice, Seek, SeekFrom};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::path::Path;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::{fmt, fs};

use futures_io::{AsyncRead, AsyncSeek, AsyncWrite};

use crate::io::threaded::{Buffer, Threaded, nothing, report_write};
use crate::io::unblock;

/// An open file, read and written on the blocking pool.
///
/// A write returns once its bytes are copied, and the next write, flush or sync gives its error. So
/// flush before anything else reads the file. Calls on one `File` take effect in order, and a write
/// goes on even if the file is dropped. An executor that is dropped waits for the writes that it has
/// started on regular files. A read that is dropped loses no bytes.
///
/// Each read or write is a trip to another thread: put small ones behind a buffer.
pub struct File(Threaded<fs::File>);

/// Moves the OS's position back over bytes that a dropped read has left.
fn unread(mut file: &fs::File, buffer: &mut Buffer) -> io::Result<()> {
    if !buffer.unread.is_empty() {
        file.seek_relative(-(buffer.unread.len() as i64))?;
        buffer.unread.clear();
    }
    buffer.read = None;
    Ok(())
}

impl File {
    /// Opens a file for reading.
    pub async fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref().to_owned();
        unblock(move || fs::File::open(path).map(Self::from_std)).await
    }

    /// Opens a file for writing, and creates or empties it.
    pub async fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref().to_owned();
        unblock(move || fs::File::create(path).map(Self::from_std)).await
    }

    /// Creates a file for reading and writing, and fails if it exists.
    pub async fn create_new(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref().to_owned();
        unblock(move || fs::File::create_new(path).map(Self::from_std)).await
    }

    /// Wraps a file that is already open.
    pub fn from_std(file: fs::File) -> Self {
        Self(Threaded::new(file))
    }

    /// Waits for the read or write in progress, and unwraps the file. Flush first to learn of a
    /// write's error.
    pub async fn into_std(mut self) -> fs::File {
        let _refused = poll_fn(|cx| self.0.poll_idle(cx, nothing)).await;
        loop {
            match self.try_into_std() {
                Ok(file) => return file,
                Err(file) => self = file,
            }
            // A call whose future was dropped still runs, and will wake nobody.
            let _refused = unblock(|| {
                std::thread::sleep(std::time::Duration::from_millis(1));
                Ok(())
            })
            .await;
        }
    }

    /// Unwraps the file, unless a call on it is in progress.
    pub fn try_into_std(self) -> Result<fs::File, Self> {
        let (file, mut buffer) = self.0.try_into_inner().map_err(Self)?;
        let _cannot_seek = unread(&file, &mut buffer);
        Ok(file)
    }

    /// Waits until the contents and metadata are on the disk.
    pub async fn sync_all(&self) -> io::Result<()> {
        self.0
            .after_transfer(report_write, fs::File::sync_all)
            .await
    }

    /// Like [`sync_all`](Self::sync_all), but may leave out metadata that a read does not need.
    pub async fn sync_data(&self) -> io::Result<()> {
        self.0
            .after_transfer(report_write, fs::File::sync_data)
            .await
    }

    /// Cuts the file short or pads it with zeros. The position stays where it is.
    pub async fn set_len(&self, size: u64) -> io::Result<()> {
        self.0
            .after_transfer(unread, move |file| file.set_len(size))
            .await
    }

    /// Describes the file.
    pub async fn metadata(&self) -> io::Result<Metadata> {
        self.0.after_transfer(nothing, fs::File::metadata).await
    }

    /// Changes the file's permissions.
    pub async fn set_permissions(&self, perm: Permissions) -> io::Result<()> {
        self.0
            .after_transfer(nothing, |file| file.set_permissions(perm))
            .await
    }

    /// Changes the file's timestamps.
    pub async fn set_times(&self, times: FileTimes) -> io::Result<()> {
        self.0
            .after_transfer(nothing, move |file| file.set_times(times))
            .await
    }

    /// Makes a second `File` that shares this one's position.
    pub async fn try_clone(&self) -> io::Result<Self> {
        let mut clone = Self::from_std(self.0.after_transfer(nothing, fs::File::try_clone).await?);
        clone.0.limit = self.0.limit;
        Ok(clone)
    }

    /// The most bytes that one read or write moves. The default is 2 MiB.
    pub fn max_buf_size(&self) -> usize {
        self.0.limit
    }

    /// Sets [`max_buf_size`](Self::max_buf_size).
    ///
    /// # Panics
    /// If it is zero.
    #[track_caller]
    pub fn set_max_buf_size(&mut self, max_buf_size: usize) {
        assert!(max_buf_size > 0, "`max_buf_size` must be greater than 0");
        self.0.limit = max_buf_size;
    }
}

/// Runs `sync` after the write in progress, and keeps that write's error for the next write or flush.
#[cfg(feature = "runtime")]
pub async fn sync_after_write(
    file: &File,
    sync: impl FnOnce(&fs::File) -> io::Result<()> + Send + 'static,
) -> io::Result<()> {
    file.0.after_transfer(nothing, sync).await
}

impl AsyncRead for File {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.0.poll_read(cx, buf)
    }
}

impl AsyncWrite for File {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(buf)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.0.poll_write(cx, bufs, unread)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0.poll_idle(cx, report_write)
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}

/// A seek moves no data, so it runs on the calling thread. One that is dropped does nothing.
impl AsyncSeek for File {
    fn poll_seek(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        position: SeekFrom,
    ) -> Poll<io::Result<u64>> {
        self.0.poll_idle(cx, |mut file, buffer| {
            unread(file, buffer)?;
            file.seek(position)
        })
    }
}

impl From<fs::File> for File {
    fn from(file: fs::File) -> Self {
        Self::from_std(file)
    }
}

impl From<OwnedFd> for File {
    fn from(fd: OwnedFd) -> Self {
        Self::from_std(fd.into())
    }
}

impl AsFd for File {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.get_ref().as_fd()
    }
}

impl AsRawFd for File {
    fn as_raw_fd(&self) -> RawFd {
        self.as_fd().as_raw_fd()
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.get_ref().fmt(f)
    }
}
