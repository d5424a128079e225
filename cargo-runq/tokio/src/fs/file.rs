//! An open file.

use std::fs::{Metadata, Permissions};
use std::io::{self, IoSlice, SeekFrom};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::panic::UnwindSafe;
use std::path::Path;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};
use std::time::SystemTime;
use std::{fmt, fs};

use futures_io::{AsyncSeek as _, AsyncWrite as _};
use runq_exec_core::fs as native;
use runq_exec_core::seam::runtime::sync_after_write;

use crate::io::{AsyncRead, AsyncSeek, AsyncWrite, ReadBuf, read_into};
use crate::runtime::require_pool;

/// An open file. See [`runq_exec_core::fs::File`].
pub struct File {
    native: native::File,
    /// The result of a seek that `poll_complete` has yet to give.
    seek: Option<io::Result<u64>>,
    /// Where the last seek led.
    position: u64,
}

impl File {
    pub(super) fn new(native: native::File) -> Self {
        Self {
            native,
            seek: None,
            position: 0,
        }
    }

    /// For a call that needs the blocking pool.
    fn on_pool(&self) -> io::Result<&native::File> {
        require_pool()?;
        Ok(&self.native)
    }

    /// For a read or write, after which nobody waits for an earlier seek.
    fn transfer(self: Pin<&mut Self>) -> io::Result<Pin<&mut native::File>> {
        require_pool()?;
        let this = self.get_mut();
        this.seek = None;
        Ok(Pin::new(&mut this.native))
    }

    pub async fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::options().read(true).open(path).await
    }

    pub async fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        require_pool()?;
        native::File::create(path).await.map(Self::new)
    }

    pub async fn create_new<P: AsRef<Path>>(path: P) -> io::Result<Self> {
        require_pool()?;
        native::File::create_new(path).await.map(Self::new)
    }

    pub fn from_std(file: fs::File) -> Self {
        Self::new(file.into())
    }

    pub async fn into_std(self) -> fs::File {
        self.native.into_std().await
    }

    pub fn try_into_std(self) -> Result<fs::File, Self> {
        let Self { native, .. } = self;
        native
            .try_into_std()
            .map_err(|native| Self { native, ..self })
    }

    pub async fn sync_all(&self) -> io::Result<()> {
        // As in tokio, and unlike ours, a sync does not report an earlier write's error.
        sync_after_write(self.on_pool()?, fs::File::sync_all).await
    }

    pub async fn sync_data(&self) -> io::Result<()> {
        sync_after_write(self.on_pool()?, fs::File::sync_data).await
    }

    pub async fn set_len(&self, size: u64) -> io::Result<()> {
        self.on_pool()?.set_len(size).await
    }

    pub async fn metadata(&self) -> io::Result<Metadata> {
        self.on_pool()?.metadata().await
    }

    pub async fn try_clone(&self) -> io::Result<Self> {
        self.on_pool()?.try_clone().await.map(Self::new)
    }

    pub async fn set_permissions(&self, perm: Permissions) -> io::Result<()> {
        self.on_pool()?.set_permissions(perm).await
    }

    pub async fn set_times(&self, times: FileTimes) -> io::Result<()> {
        self.on_pool()?.set_times(times.0).await
    }

    pub async fn set_modified(&self, time: SystemTime) -> io::Result<()> {
        self.set_times(FileTimes::new().set_modified(time)).await
    }

    pub fn max_buf_size(&self) -> usize {
        self.native.max_buf_size()
    }

    #[track_caller]
    pub fn set_max_buf_size(&mut self, max_buf_size: usize) {
        self.native.set_max_buf_size(max_buf_size);
    }
}

impl AsyncRead for File {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let limit = self.max_buf_size();
        read_into(self.transfer()?, cx, buf, limit)
    }
}

impl AsyncWrite for File {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.transfer()?.poll_write(cx, buf)
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.transfer()?.poll_write_vectored(cx, bufs)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.native).poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}

impl AsyncSeek for File {
    /// A native seek waits only for a read or write, so it ends here or cannot start.
    fn start_seek(mut self: Pin<&mut Self>, position: SeekFrom) -> io::Result<()> {
        let cx = &mut Context::from_waker(Waker::noop());
        let Poll::Ready(result) = Pin::new(&mut self.native).poll_seek(cx, position) else {
            return Err(io::Error::other(
                "other file operation is pending, call poll_complete before start_seek",
            ));
        };
        self.position = *result.as_ref().unwrap_or(&self.position);
        self.seek = Some(result);
        Ok(())
    }

    fn poll_complete(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<u64>> {
        if let Some(result) = self.seek.take() {
            return Poll::Ready(result);
        }
        // This waits for a write, and unlike a flush leaves its error for the next one.
        let _cannot_seek = ready!(Pin::new(&mut self.native).poll_seek(cx, SeekFrom::Current(0)));
        Poll::Ready(Ok(self.position))
    }
}

impl UnwindSafe for File {}

impl From<fs::File> for File {
    fn from(file: fs::File) -> Self {
        Self::from_std(file)
    }
}

impl From<OwnedFd> for File {
    fn from(fd: OwnedFd) -> Self {
        Self::new(fd.into())
    }
}

#[allow(unsafe_code)]
impl FromRawFd for File {
    unsafe fn from_raw_fd(fd: RawFd) -> Self {
        // SAFETY: The caller promises that the descriptor is open, and gives it up.
        unsafe { OwnedFd::from_raw_fd(fd) }.into()
    }
}

impl AsFd for File {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.native.as_fd()
    }
}

impl AsRawFd for File {
    fn as_raw_fd(&self) -> RawFd {
        self.native.as_raw_fd()
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("tokio::fs::File")
            .field("std", &self.native)
            .finish()
    }
}

/// The timestamps for [`File::set_times`].
#[derive(Clone, Debug, Default)]
#[must_use = "it does nothing unless it is given to `File::set_times`"]
pub struct FileTimes(fs::FileTimes);

impl FileTimes {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn set_accessed(self, time: SystemTime) -> Self {
        Self(self.0.set_accessed(time))
    }

    pub fn set_modified(self, time: SystemTime) -> Self {
        Self(self.0.set_modified(time))
    }

    #[cfg(target_vendor = "apple")]
    pub fn set_created(self, time: SystemTime) -> Self {
        Self(std::os::darwin::fs::FileTimesExt::set_created(self.0, time))
    }
}
