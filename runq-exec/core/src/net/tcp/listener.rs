//! A TCP socket that accepts connections.

use std::io;
use std::net::SocketAddr;
use std::task::{Context, Poll, ready};

use super::TcpStream;
use crate::net::ToSocketAddrs;
use crate::net::addr::{lookup_host, no_addresses, try_each};
use crate::net::backend::{Listener, Unconnected, ip_addr};
use crate::net::descriptor::{socket_traits, std_conversions};
use crate::net::options::ttl_options;

/// A TCP socket that accepts connections.
///
/// ```
/// use runq_exec::net::{TcpListener, TcpStream};
///
/// # runq_exec::block_on(async {
/// let listener = TcpListener::bind("127.0.0.1:0").await?;
/// let client = TcpStream::connect(listener.local_addr()?).await?;
/// let (_stream, peer) = listener.accept().await?;
/// assert_eq!(peer, client.local_addr()?);
/// # std::io::Result::Ok(())
/// # }).unwrap();
/// ```
pub struct TcpListener(pub(super) Listener);

impl TcpListener {
    /// Listens on the first of the addresses that can be bound, or gives the last one's error.
    /// Port 0 asks for a free port.
    ///
    /// It sets `SO_REUSEADDR` and takes the longest backlog that the OS allows.
    /// [`TcpSocket`](crate::net::TcpSocket) offers other choices.
    pub async fn bind<A: ToSocketAddrs>(addr: A) -> io::Result<Self> {
        try_each(lookup_host(addr).await?, no_addresses, |addr| async move {
            let socket = Unconnected::for_addr(addr)?;
            socket.set_reuse_address(true)?;
            socket.bind(&addr.into())?;
            socket.listen(u32::MAX).map(Self)
        })
        .await
    }

    /// Waits for a connection, and gives it with the peer's address. Any number of tasks may wait
    /// at once, and dropping the future loses no connection.
    ///
    /// The listener stays usable after an error. One that comes of having no descriptor to spare
    /// repeats until one is closed, so sleep before trying again.
    pub async fn accept(&self) -> io::Result<(TcpStream, SocketAddr)> {
        let (stream, peer) = self.0.accept().await?;
        Ok((TcpStream(stream), ip_addr(peer)?))
    }

    /// Polls for [`accept`](Self::accept). Only the latest waker is kept.
    pub fn poll_accept(&self, cx: &mut Context<'_>) -> Poll<io::Result<(TcpStream, SocketAddr)>> {
        let (stream, peer) = ready!(self.0.poll_accept(cx))?;
        Poll::Ready(Ok((TcpStream(stream), ip_addr(peer)?)))
    }

    /// The address that it listens on.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        ip_addr(self.0.local_addr()?)
    }
}

std_conversions!(TcpListener(Listener), std::net::TcpListener);
ttl_options!(TcpListener);
socket_traits!(TcpListener: local_addr);
