//! A Unix datagram socket.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::net::Shutdown;
use std::os::unix::net;
use std::path::Path;
use std::task::{Context, Poll};

use socket2::{Domain, SockAddr};

use super::{SocketAddr, addr::unix_addr};
use crate::net::backend::Datagram;
use crate::net::datagram::datagram_methods;
use crate::net::descriptor::{readiness_methods, socket_traits, std_conversions};
use crate::time::{Duration, sleep};

/// A Unix datagram socket. Dropping it leaves its file in place.
///
/// Any number of tasks may wait in its `async` methods at once, and dropping such a future neither
/// sends nor loses a datagram. The `poll_` methods keep only the latest waker of each direction.
/// A datagram that is longer than the buffer it is received into loses its end.
///
/// ```
/// use runq_exec::net::UnixDatagram;
///
/// # runq_exec::block_on(async {
/// let (near, far) = UnixDatagram::pair()?;
/// near.send(b"one").await?;
/// near.send(b"two").await?;
/// let mut buf = [0; 16];
/// let length = far.recv(&mut buf).await?;
/// assert_eq!(&buf[..length], b"one");
/// # std::io::Result::Ok(())
/// # }).unwrap();
/// ```
pub struct UnixDatagram(pub(in crate::net) Datagram);

impl UnixDatagram {
    /// Binds `path`, which must not exist yet.
    pub fn bind<P: AsRef<Path>>(path: P) -> io::Result<Self> {
        Datagram::bound(&SockAddr::unix(path)?).map(Self)
    }

    /// Opens a socket with no address.
    pub fn unbound() -> io::Result<Self> {
        Datagram::open(Domain::UNIX).map(Self)
    }

    /// Makes two unnamed sockets that are connected to each other.
    pub fn pair() -> io::Result<(Self, Self)> {
        Ok(Datagram::pair()?.map(Self).into())
    }

    /// Chooses the peer that [`send`](Self::send) sends to, and receives from no other.
    pub fn connect<P: AsRef<Path>>(&self, path: P) -> io::Result<()> {
        self.0.connect(&SockAddr::unix(path)?)
    }

    /// Sends one datagram to the socket at `target`.
    ///
    /// The OS reports room in a full queue only to sockets that are connected to it, so this tries
    /// again every millisecond. [`connect`](Self::connect) and [`send`](Self::send) need no timer.
    pub async fn send_to<P: AsRef<Path>>(&self, buf: &[u8], target: P) -> io::Result<usize> {
        let target = SockAddr::unix(target)?;
        loop {
            // The socket's readiness tells of its connected peer, not of `target`.
            match poll_fn(|cx| self.0.poll_send_once(cx, buf, &target)).await {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    sleep(Duration::from_millis(1)).await;
                }
                result => return result,
            }
        }
    }

    /// Like [`send_to`](Self::send_to), but gives `WouldBlock` where that would wait.
    pub fn try_send_to<P: AsRef<Path>>(&self, buf: &[u8], target: P) -> io::Result<usize> {
        self.0.try_send(buf, Some(&SockAddr::unix(target)?))
    }

    /// Polls for [`send_to`](Self::send_to), with no timer. While the target's queue is full, Linux
    /// has the task woken again at once.
    pub fn poll_send_to<P: AsRef<Path>>(
        &self,
        cx: &mut Context<'_>,
        buf: &[u8],
        target: P,
    ) -> Poll<io::Result<usize>> {
        self.0.poll_send(cx, buf, Some(&SockAddr::unix(target)?))
    }

    /// Shuts down one direction or both. Receiving then gives the datagrams that are queued and
    /// after them 0, and sending gives `BrokenPipe`. Calls that are waiting do the same.
    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.0.shutdown(how)
    }
}

datagram_methods!(UnixDatagram, SocketAddr, unix_addr);
readiness_methods!(UnixDatagram, poll_recv_ready, poll_send_ready);
std_conversions!(UnixDatagram(Datagram), net::UnixDatagram);
socket_traits!(UnixDatagram: local_addr, peer_addr);
