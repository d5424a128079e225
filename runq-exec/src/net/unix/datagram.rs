//! A Unix datagram socket.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net;
use std::path::Path;

use socket2::{Domain, SockAddr, SockRef, Type};

use super::SocketAddr;
use crate::net::backend::{self, SEND_FLAGS, SocketView, require_os};
use crate::net::descriptor::{socket_traits, std_conversions};
use crate::reactor::Direction::{Read, Write};
use crate::reactor::Source;
use crate::time::{Duration, sleep};

/// A Unix datagram socket. Dropping it leaves its file in place.
///
/// Any number of tasks may wait in its `async` methods at once, and dropping such a future neither
/// sends nor loses a datagram. A datagram that is longer than the buffer it is received into loses
/// its end.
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
pub struct UnixDatagram(Backend);

impl UnixDatagram {
    /// Binds `path`, which must not exist yet.
    pub fn bind<P: AsRef<Path>>(path: P) -> io::Result<Self> {
        let socket = Self::unbound()?;
        SockRef::from(&socket).bind(&SockAddr::unix(path)?)?;
        Ok(socket)
    }

    /// Opens a socket with no address.
    pub fn unbound() -> io::Result<Self> {
        require_os("a Unix socket")?;
        let socket = backend::open(Domain::UNIX, Type::DGRAM)?;
        Ok(Self(Backend(Source::new(socket.into()))))
    }

    /// Makes two unnamed sockets that are connected to each other.
    pub fn pair() -> io::Result<(Self, Self)> {
        require_os("a Unix socket")?;
        let (one, other) = net::UnixDatagram::pair()?;
        Ok((Self::from_std(one)?, Self::from_std(other)?))
    }

    /// Chooses the peer that [`send`](Self::send) sends to, and receives from no other.
    pub fn connect<P: AsRef<Path>>(&self, path: P) -> io::Result<()> {
        SockRef::from(self).connect(&SockAddr::unix(path)?)?;
        // The new peer may have room where the last had none.
        self.source().retry(Write);
        Ok(())
    }

    /// The address that it is bound to.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.source().get_ref().local_addr()
    }

    /// The address that it is connected to.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.source().get_ref().peer_addr()
    }

    /// Sends one datagram to the connected peer, waiting while that peer's queue is full.
    pub async fn send(&self, buf: &[u8]) -> io::Result<usize> {
        self.source().io(Write, |socket| send(socket, buf)).await
    }

    /// Sends one datagram to the socket at `target`.
    ///
    /// The OS reports room in a full queue only to sockets that are connected to it, so this tries
    /// again every millisecond. [`connect`](Self::connect) and [`send`](Self::send) need no timer.
    pub async fn send_to<P: AsRef<Path>>(&self, buf: &[u8], target: P) -> io::Result<usize> {
        let target = SockAddr::unix(target)?;
        loop {
            // The socket's readiness tells of its connected peer, not of `target`.
            let socket = poll_fn(|cx| self.source().poll_regardless(cx)).await?;
            match send_to(socket, buf, &target) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    sleep(Duration::from_millis(1)).await;
                }
                result => return result,
            }
        }
    }

    /// Waits for a datagram, and gives the number of bytes copied.
    pub async fn recv(&self, buf: &mut [u8]) -> io::Result<usize> {
        self.source().io(Read, |_| self.recv_now(buf)).await
    }

    /// Waits for a datagram, and gives the number of bytes copied and the sender.
    pub async fn recv_from(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.source().io(Read, |_| self.recv_from_now(buf)).await
    }

    /// Waits until a receive may succeed. `try_recv` can still give `WouldBlock`.
    pub async fn readable(&self) -> io::Result<()> {
        self.source().ready(Read).await
    }

    /// Waits until a send may succeed. `try_send` can still give `WouldBlock`.
    pub async fn writable(&self) -> io::Result<()> {
        self.source().ready(Write).await
    }

    /// Like [`send`](Self::send), but gives `WouldBlock` where that would wait.
    pub fn try_send(&self, buf: &[u8]) -> io::Result<usize> {
        self.source().try_io(Write, |socket| send(socket, buf))
    }

    /// Like [`send_to`](Self::send_to), but gives `WouldBlock` where that would wait.
    pub fn try_send_to<P: AsRef<Path>>(&self, buf: &[u8], target: P) -> io::Result<usize> {
        let target = SockAddr::unix(target)?;
        self.source()
            .try_io(Write, |socket| send_to(socket, buf, &target))
    }

    /// Like [`recv`](Self::recv), but gives `WouldBlock` where that would wait.
    pub fn try_recv(&self, buf: &mut [u8]) -> io::Result<usize> {
        self.source().try_io(Read, |_| self.recv_now(buf))
    }

    /// Like [`recv_from`](Self::recv_from), but gives `WouldBlock` where that would wait.
    pub fn try_recv_from(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.source().try_io(Read, |_| self.recv_from_now(buf))
    }

    /// Shuts down one direction or both. Receiving then gives the datagrams that are queued and
    /// after them 0, and sending gives `BrokenPipe`. Calls that are waiting do the same.
    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.source().get_ref().shutdown(how)?;
        self.source().retry(Read);
        self.source().retry(Write);
        Ok(())
    }

    /// Takes the socket's pending error (`SO_ERROR`).
    pub fn take_error(&self) -> io::Result<Option<io::Error>> {
        self.source().get_ref().take_error()
    }

    fn recv_now(&self, buf: &mut [u8]) -> io::Result<usize> {
        Ok(self.unless_ended(|socket| socket.recv(buf))?.unwrap_or(0))
    }

    fn recv_from_now(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        match self.unless_ended(|socket| socket.recv_from(buf))? {
            Some(received) => Ok(received),
            None => Ok((0, SocketAddr::from_pathname("")?)),
        }
    }

    /// What `receive` gives, or `None` if the socket is empty and shut down for reading.
    fn unless_ended<R>(
        &self,
        receive: impl FnOnce(&net::UnixDatagram) -> io::Result<R>,
    ) -> io::Result<Option<R>> {
        let socket = self.source().get_ref();
        // Asked first, so that no datagram can arrive between finding none and finding the end.
        let has_ended = self.source().is_irregular(Read) && backend::hides_end(socket)?;
        match receive(socket) {
            Err(error) if has_ended && error.kind() == ErrorKind::WouldBlock => Ok(None),
            result => result.map(Some),
        }
    }

    fn source(&self) -> &Source<net::UnixDatagram> {
        &self.0.0
    }
}

std_conversions!(UnixDatagram(Backend), net::UnixDatagram);
socket_traits!(UnixDatagram: local_addr, peer_addr);

struct Backend(Source<net::UnixDatagram>);

impl Backend {
    fn from_std(socket: net::UnixDatagram) -> io::Result<Self> {
        backend::adopt(socket.into()).map(|socket| Self(Source::new(socket.into())))
    }

    fn into_std(self) -> io::Result<net::UnixDatagram> {
        Ok(self.0.into_inner())
    }

    fn view(&self) -> SocketView<'_> {
        SocketView::Os(self.0.get_ref().as_fd())
    }
}

fn send(socket: &net::UnixDatagram, buf: &[u8]) -> io::Result<usize> {
    SockRef::from(socket).send_with_flags(buf, SEND_FLAGS)
}

fn send_to(socket: &net::UnixDatagram, buf: &[u8], target: &SockAddr) -> io::Result<usize> {
    SockRef::from(socket).send_to_with_flags(buf, target, SEND_FLAGS)
}
