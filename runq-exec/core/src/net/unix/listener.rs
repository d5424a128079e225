//! A Unix socket that accepts connections.

use std::io;
use std::path::Path;
use std::task::{Context, Poll, ready};

use socket2::{Domain, SockAddr};

use super::{SocketAddr, UnixStream, addr::unix_addr};
use crate::net::backend::{Listener, Unconnected};
use crate::net::descriptor::{socket_traits, std_conversions};

/// A Unix socket that accepts connections. Dropping it leaves its file in place.
///
/// ```
/// use runq_exec::net::{UnixListener, UnixStream};
///
/// # runq_exec::block_on(async {
/// # let path = std::env::temp_dir().join(format!("runq-exec-{}.sock", std::process::id()));
/// let listener = UnixListener::bind(&path)?;
/// let client = UnixStream::connect(&path).await?;
/// let (_stream, _peer) = listener.accept().await?;
/// std::fs::remove_file(&path)?;
/// assert_eq!(client.peer_addr()?.as_pathname(), Some(&*path));
/// # std::io::Result::Ok(())
/// # }).unwrap();
/// ```
pub struct UnixListener(Listener);

impl UnixListener {
    /// Listens at `path`, which must not exist yet.
    pub fn bind<P: AsRef<Path>>(path: P) -> io::Result<Self> {
        let socket = Unconnected::new(Domain::UNIX)?;
        socket.bind(&SockAddr::unix(path)?)?;
        socket.listen(u32::MAX).map(Self)
    }

    /// Waits for a connection, and gives it with the peer's address. Any number of tasks may wait
    /// at once, and dropping the future loses no connection.
    pub async fn accept(&self) -> io::Result<(UnixStream, SocketAddr)> {
        let (stream, peer) = self.0.accept().await?;
        Ok((UnixStream(stream), unix_addr(peer)?))
    }

    /// Polls for [`accept`](Self::accept). Only the latest waker is kept.
    pub fn poll_accept(&self, cx: &mut Context<'_>) -> Poll<io::Result<(UnixStream, SocketAddr)>> {
        let (stream, peer) = ready!(self.0.poll_accept(cx))?;
        Poll::Ready(Ok((UnixStream(stream), unix_addr(peer)?)))
    }

    /// The address that it listens on.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        unix_addr(self.0.local_addr()?)
    }
}

std_conversions!(UnixListener(Listener), std::os::unix::net::UnixListener);
socket_traits!(UnixListener: local_addr);
