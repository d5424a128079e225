//! A Unix socket that is set up before it is used. A simulation takes it over only then.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, RawFd};
use std::path::Path;

use runq_exec_core::net as native;
use runq_exec_core::seam::runtime::net as seam;
use socket2::{Domain, SockAddr, Socket, Type};

use super::{datagram::UnixDatagram, listener::UnixListener, stream::UnixStream};

#[allow(non_camel_case_types)]
pub type mode_t = libc::mode_t;

/// The permissions of a socket's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Permissions(mode_t);

impl Permissions {
    pub fn from_mode(mode: mode_t) -> Self {
        Self(mode)
    }

    pub fn mode(&self) -> mode_t {
        self.0
    }
}

#[derive(Debug)]
pub struct UnixSocket(Socket);

impl UnixSocket {
    pub fn new_datagram() -> io::Result<Self> {
        Self::new(Type::DGRAM)
    }

    pub fn new_stream() -> io::Result<Self> {
        Self::new(Type::STREAM)
    }

    fn new(kind: Type) -> io::Result<Self> {
        let socket = Socket::new(Domain::UNIX, kind, None)?;
        socket.set_nonblocking(true)?;
        Ok(Self(socket))
    }

    pub fn bind(&self, path: impl AsRef<Path>) -> io::Result<()> {
        self.0.bind(&SockAddr::unix(path)?)
    }

    #[cfg(target_os = "linux")]
    pub fn set_permissions(&self, perm: Permissions) -> io::Result<()> {
        let permissions = std::os::unix::fs::PermissionsExt::from_mode(perm.0);
        match self.0.local_addr()?.as_pathname() {
            Some(_) => Err(misuse("set_permissions", "bound")),
            None => seam::with_file(&self.0, |file| file.set_permissions(permissions)),
        }
    }

    pub fn listen(self, backlog: u32) -> io::Result<UnixListener> {
        let socket = self.unless(Type::DGRAM, || misuse("listen", "datagram"))?;
        socket.listen(backlog.try_into().unwrap_or(i32::MAX))?;
        UnixListener::new(|| native::UnixListener::from_std(socket.into()))
    }

    pub async fn connect(self, path: impl AsRef<Path>) -> io::Result<UnixStream> {
        let socket = self.unless(Type::DGRAM, || misuse("connect", "datagram"))?;
        let connect = seam::connect_unix(socket.into(), path.as_ref());
        UnixStream::connected(connect).await
    }

    pub fn datagram(self) -> io::Result<UnixDatagram> {
        let socket = self.unless(Type::STREAM, || misuse("datagram", "stream"))?;
        UnixDatagram::new(|| native::UnixDatagram::from_std(socket.into()))
    }

    fn unless(self, wrong: Type, error: fn() -> io::Error) -> io::Result<Socket> {
        (self.0.r#type()? != wrong)
            .then_some(self.0)
            .ok_or_else(error)
    }
}

fn misuse(method: &str, kind: &str) -> io::Error {
    io::Error::other(format!("{method} cannot be called on a {kind} socket"))
}

impl AsFd for UnixSocket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl AsRawFd for UnixSocket {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}

#[allow(unsafe_code)]
impl FromRawFd for UnixSocket {
    unsafe fn from_raw_fd(fd: RawFd) -> Self {
        // SAFETY: the caller hands over an open descriptor.
        Self(unsafe { Socket::from_raw_fd(fd) })
    }
}

impl IntoRawFd for UnixSocket {
    fn into_raw_fd(self) -> RawFd {
        self.0.into_raw_fd()
    }
}
