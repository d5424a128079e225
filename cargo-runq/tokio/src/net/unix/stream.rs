//! A connection between Unix sockets.

use std::ffi::OsStr;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::{ffi::OsStrExt, net};
use std::path::{Path, PathBuf};

use runq_exec_core::io::Ready;
use runq_exec_core::net as native;
use runq_exec_core::seam::runtime::net::SharedStream;

use super::{SocketAddr, UCred};
use crate::net::stream::stream;

stream!(UnixStream, net::UnixStream, SocketAddr);

impl UnixStream {
    pub async fn connect<P: AsRef<Path>>(path: P) -> io::Result<Self> {
        Self::connected(native::UnixStream::connect(path)).await
    }

    pub async fn connect_addr(socket_addr: &SocketAddr) -> io::Result<Self> {
        Self::connect(path_of(socket_addr)).await
    }

    pub fn pair() -> io::Result<(Self, Self)> {
        let (one, other) = native::UnixStream::pair()?;
        one.assume_ready(Ready::WRITABLE);
        other.assume_ready(Ready::WRITABLE);
        Ok((Self::new(|| Ok(one))?, Self::new(|| Ok(other))?))
    }

    pub fn peer_cred(&self) -> io::Result<UCred> {
        UCred::of_peer(self.as_fd())
    }
}

/// An abstract name becomes a path that starts with a zero byte.
pub(super) fn path_of(addr: &SocketAddr) -> PathBuf {
    let addr = net::SocketAddr::from(addr.clone());
    #[cfg(target_os = "linux")]
    if let Some(name) = std::os::linux::net::SocketAddrExt::as_abstract_name(&addr) {
        return OsStr::from_bytes(&[&[0], name].concat()).into();
    }
    addr.as_pathname()
        .unwrap_or(OsStr::from_bytes(b"").as_ref())
        .into()
}
