//! Pipes, named and unnamed. No simulation covers them.

use std::fs::{self, File};
use std::io::{self, ErrorKind, IoSlice, IoSliceMut, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use runq_exec_core::seam::runtime::net::set_nonblocking;

use crate::io::unix::AsyncFd;
use crate::io::{AsyncRead, AsyncWrite, Interest, ReadBuf, Ready};

/// What a pipe holds, unless it has been enlarged. It bounds the room that a read clears first.
const LARGEST_READ: usize = 64 << 10;

pub fn pipe() -> io::Result<(Sender, Receiver)> {
    let (reader, writer) = io::pipe()?;
    let sender = Sender::from_owned_fd(writer.into())?;
    Ok((sender, Receiver::from_owned_fd(reader.into())?))
}

/// How to open a named pipe.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    read_write: bool,
    unchecked: bool,
}

impl OpenOptions {
    pub fn new() -> Self {
        Self::default()
    }

    #[cfg(target_os = "linux")]
    pub fn read_write(&mut self, value: bool) -> &mut Self {
        self.read_write = value;
        self
    }

    pub fn unchecked(&mut self, value: bool) -> &mut Self {
        self.unchecked = value;
        self
    }

    pub fn open_receiver<P: AsRef<Path>>(&self, path: P) -> io::Result<Receiver> {
        Receiver::from_file_unchecked(self.open(path.as_ref(), false)?)
    }

    pub fn open_sender<P: AsRef<Path>>(&self, path: P) -> io::Result<Sender> {
        Sender::from_file_unchecked(self.open(path.as_ref(), true)?)
    }

    fn open(&self, path: &Path, sends: bool) -> io::Result<File> {
        let file = fs::OpenOptions::new()
            .read(!sends || self.read_write)
            .write(sends || self.read_write)
            .custom_flags(libc::O_NONBLOCK)
            .open(path)?;
        if !self.unchecked {
            require_pipe(&file)?;
        }
        Ok(file)
    }
}

#[allow(unsafe_code)]
fn access_mode(file: &File) -> io::Result<libc::c_int> {
    // SAFETY: this command takes no argument, and changes nothing.
    match unsafe { libc::fcntl(file.as_raw_fd(), libc::F_GETFL) } {
        -1 => Err(io::Error::last_os_error()),
        flags => Ok(flags & libc::O_ACCMODE),
    }
}

fn require_pipe(file: &File) -> io::Result<()> {
    match file.metadata()?.file_type().is_fifo() {
        true => Ok(()),
        false => Err(io::Error::new(ErrorKind::InvalidInput, "not a pipe")),
    }
}

/// Defines one end. Only a `Sender` that has been shut down has no descriptor.
macro_rules! end {
    ($End:ident, $access:ident, $interest:ident, $wait:ident, $poll_ready:ident) => {
        #[derive(Debug)]
        pub struct $End(Option<AsyncFd<File>>);

        impl $End {
            pub fn from_file(file: File) -> io::Result<Self> {
                require_pipe(&file)?;
                let access = access_mode(&file)?;
                if access != libc::$access && access != libc::O_RDWR {
                    let why = concat!("not in ", stringify!($access), " or O_RDWR access mode");
                    return Err(io::Error::new(ErrorKind::InvalidInput, why));
                }
                set_nonblocking(&file, true)?;
                Self::from_file_unchecked(file)
            }

            pub fn from_file_unchecked(file: File) -> io::Result<Self> {
                Ok(Self(Some(AsyncFd::with_interest(
                    file,
                    Interest::$interest,
                )?)))
            }

            pub fn from_owned_fd(owned_fd: OwnedFd) -> io::Result<Self> {
                Self::from_file(owned_fd.into())
            }

            pub fn from_owned_fd_unchecked(owned_fd: OwnedFd) -> io::Result<Self> {
                Self::from_file_unchecked(owned_fd.into())
            }

            pub fn into_blocking_fd(self) -> io::Result<OwnedFd> {
                let descriptor = self.into_nonblocking_fd()?;
                set_nonblocking(&descriptor, false)?;
                Ok(descriptor)
            }

            pub fn into_nonblocking_fd(self) -> io::Result<OwnedFd> {
                Ok(self.0.ok_or_else(shut_down)?.into_inner().into())
            }

            pub async fn ready(&self, interest: Interest) -> io::Result<Ready> {
                Ok(self.open()?.ready(interest).await?.ready())
            }

            pub async fn $wait(&self) -> io::Result<()> {
                self.ready(Interest::$interest).await.map(drop)
            }

            pub fn $poll_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.open()?.$poll_ready(cx).map_ok(drop)
            }

            pub fn try_io<R>(&self, f: impl FnOnce() -> io::Result<R>) -> io::Result<R> {
                self.try_with(|_| f())
            }

            fn try_with<R>(&self, op: impl FnOnce(&File) -> io::Result<R>) -> io::Result<R> {
                self.open()?.try_io(Interest::$interest, op)
            }

            fn poll_with(
                &self,
                cx: &mut Context<'_>,
                mut op: impl FnMut(&File) -> io::Result<usize>,
            ) -> Poll<io::Result<usize>> {
                loop {
                    let mut guard = ready!(self.open()?.$poll_ready(cx))?;
                    if let Ok(result) = guard.try_io(|it| op(it.get_ref())) {
                        return Poll::Ready(result);
                    }
                }
            }

            fn open(&self) -> io::Result<&AsyncFd<File>> {
                self.0.as_ref().ok_or_else(shut_down)
            }
        }

        impl AsFd for $End {
            #[track_caller]
            fn as_fd(&self) -> BorrowedFd<'_> {
                self.0.as_ref().expect(SHUT_DOWN).get_ref().as_fd()
            }
        }

        impl AsRawFd for $End {
            #[track_caller]
            fn as_raw_fd(&self) -> RawFd {
                self.as_fd().as_raw_fd()
            }
        }
    };
}

end!(Sender, O_WRONLY, WRITABLE, writable, poll_write_ready);
end!(Receiver, O_RDONLY, READABLE, readable, poll_read_ready);

const SHUT_DOWN: &str = "pipe sender has been shut down";

fn shut_down() -> io::Error {
    io::Error::new(ErrorKind::BrokenPipe, SHUT_DOWN)
}

impl Sender {
    pub fn try_write(&self, buf: &[u8]) -> io::Result<usize> {
        self.try_with(|mut file| file.write(buf))
    }

    pub fn try_write_vectored(&self, buf: &[IoSlice<'_>]) -> io::Result<usize> {
        self.try_with(|mut file| file.write_vectored(buf))
    }
}

impl AsyncWrite for Sender {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_with(cx, |mut file| file.write(buf))
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.poll_with(cx, |mut file| file.write_vectored(bufs))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0 = None;
        Poll::Ready(Ok(()))
    }
}

impl Receiver {
    pub fn try_read(&self, buf: &mut [u8]) -> io::Result<usize> {
        self.try_with(|mut file| file.read(buf))
    }

    pub fn try_read_vectored(&self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        self.try_with(|mut file| file.read_vectored(bufs))
    }

    pub fn try_read_buf<B: bytes::BufMut>(&self, buf: &mut B) -> io::Result<usize> {
        let mut bytes = vec![0; buf.chunk_mut().len().min(LARGEST_READ)];
        let count = self.try_read(&mut bytes)?;
        buf.put_slice(&bytes[..count]);
        Ok(count)
    }
}

impl AsyncRead for Receiver {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let room = buf.initialize_unfilled_to(buf.remaining().min(LARGEST_READ));
        let poll = self.poll_with(cx, |mut file| file.read(room));
        poll.map_ok(|count| buf.advance(count))
    }
}
