//! A connection between Unix sockets.

use std::io;
use std::os::unix::net;
use std::path::Path;

use socket2::{Domain, SockAddr};

use super::{SocketAddr, addr::unix_addr};
use crate::net::backend::{Stream, Unconnected};
use crate::net::descriptor::{readiness_methods, socket_traits, std_conversions};
use crate::net::stream::{reader, writer};

/// A connection between Unix sockets. Dropping it closes it.
///
/// Dropping a pending read, write, `peek`, `readable` or `writable` loses no bytes.
///
/// ```
/// use futures::{AsyncReadExt, AsyncWriteExt};
/// use runq_exec::net::UnixStream;
///
/// # runq_exec::block_on(async {
/// let (mut near, mut far) = UnixStream::pair()?;
/// near.write_all(b"hello").await?;
/// drop(near);
/// let mut text = String::new();
/// far.read_to_string(&mut text).await?;
/// assert_eq!(text, "hello");
/// # std::io::Result::Ok(())
/// # }).unwrap();
/// ```
pub struct UnixStream(pub(in crate::net) Stream);

impl UnixStream {
    /// Connects to the listener at `path`. On Linux it gives `WouldBlock` if that listener's
    /// backlog is full, since the OS has no event for room in it.
    pub async fn connect<P: AsRef<Path>>(path: P) -> io::Result<Self> {
        let addr = SockAddr::unix(path)?;
        Unconnected::new(Domain::UNIX)?
            .connect(&addr)
            .await
            .map(Self)
    }

    /// Makes both ends of an unnamed connection.
    pub fn pair() -> io::Result<(Self, Self)> {
        Ok(Stream::pair()?.map(Self).into())
    }

    /// The address of this end.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        unix_addr(self.0.local_addr()?)
    }

    /// The address of the other end.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        unix_addr(self.0.peer_addr()?)
    }

    pub(in crate::net) fn backend(&self) -> &Stream {
        &self.0
    }
}

reader!(UnixStream);
writer!(UnixStream);
readiness_methods!(UnixStream, poll_read_ready, poll_write_ready);
std_conversions!(UnixStream(Stream), net::UnixStream);
socket_traits!(UnixStream: local_addr, peer_addr);
