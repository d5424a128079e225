//! A UDP socket.

use std::future::ready;
use std::io;
use std::net::{self, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::task::{Context, Poll};

use socket2::Socket;

use super::addr::{ToSocketAddrs, lookup_host, no_addresses, try_each};
use super::backend::{Datagram, ip_addr};
use super::descriptor::{socket_traits, std_conversions};
use crate::reactor::Direction;

/// A UDP socket.
///
/// Any number of tasks may wait in its `async` methods at once, and dropping such a future neither
/// sends nor loses a datagram. The `poll_` methods keep only the latest waker of each direction.
/// A datagram that is longer than the buffer it is received into loses its end.
///
/// ```
/// use runq_exec::net::UdpSocket;
///
/// # runq_exec::block_on(async {
/// let server = UdpSocket::bind("127.0.0.1:0").await?;
/// let client = UdpSocket::bind("127.0.0.1:0").await?;
/// client.send_to(b"ping", server.local_addr()?).await?;
///
/// let mut buf = [0; 1500];
/// let (length, from) = server.recv_from(&mut buf).await?;
/// assert_eq!(&buf[..length], b"ping");
/// assert_eq!(from, client.local_addr()?);
/// # std::io::Result::Ok(())
/// # }).unwrap();
/// ```
pub struct UdpSocket(Datagram);

impl UdpSocket {
    /// Binds the first of the addresses that can be bound, or gives the last one's error.
    /// Port 0 asks for a free port.
    pub async fn bind<A: ToSocketAddrs>(addr: A) -> io::Result<Self> {
        try_each(addr, |addr| ready(Datagram::bind(addr)))
            .await
            .map(Self)
    }

    /// Chooses the peer that [`send`](Self::send) sends to, and receives from no other.
    pub async fn connect<A: ToSocketAddrs>(&self, addr: A) -> io::Result<()> {
        try_each(addr, |addr| ready(self.0.connect(addr))).await
    }

    /// The address that it is bound to.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        ip_addr(self.0.view().local_addr()?)
    }

    /// The address that it is connected to.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        ip_addr(self.0.view().peer_addr()?)
    }

    /// Sends one datagram to the connected peer.
    pub async fn send(&self, buf: &[u8]) -> io::Result<usize> {
        self.0.send(buf, None).await
    }

    /// Sends one datagram to the first address of `target`.
    pub async fn send_to<A: ToSocketAddrs>(&self, buf: &[u8], target: A) -> io::Result<usize> {
        let target = lookup_host(target).await?.next().ok_or_else(no_addresses)?;
        self.0.send(buf, Some(target)).await
    }

    /// Waits for a datagram, and gives the number of bytes copied.
    pub async fn recv(&self, buf: &mut [u8]) -> io::Result<usize> {
        Ok(self.0.recv(buf).await?.0)
    }

    /// Waits for a datagram, and gives the number of bytes copied and the sender.
    pub async fn recv_from(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.0.recv(buf).await
    }

    /// Like [`recv`](Self::recv), but leaves the datagram queued.
    pub async fn peek(&self, buf: &mut [u8]) -> io::Result<usize> {
        Ok(self.0.peek(buf).await?.0)
    }

    /// Like [`recv_from`](Self::recv_from), but leaves the datagram queued.
    pub async fn peek_from(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.0.peek(buf).await
    }

    /// Waits until a receive may succeed. `try_recv` can still give `WouldBlock`.
    pub async fn readable(&self) -> io::Result<()> {
        self.0.ready(Direction::Read).await
    }

    /// Waits until a send may succeed. `try_send` can still give `WouldBlock`.
    pub async fn writable(&self) -> io::Result<()> {
        self.0.ready(Direction::Write).await
    }

    /// Like [`send`](Self::send), but gives `WouldBlock` where that would wait.
    pub fn try_send(&self, buf: &[u8]) -> io::Result<usize> {
        self.0.try_send(buf, None)
    }

    /// Like [`send_to`](Self::send_to), but gives `WouldBlock` where that would wait.
    pub fn try_send_to(&self, buf: &[u8], target: SocketAddr) -> io::Result<usize> {
        self.0.try_send(buf, Some(target))
    }

    /// Like [`recv`](Self::recv), but gives `WouldBlock` where that would wait.
    pub fn try_recv(&self, buf: &mut [u8]) -> io::Result<usize> {
        Ok(self.0.try_recv(buf)?.0)
    }

    /// Like [`recv_from`](Self::recv_from), but gives `WouldBlock` where that would wait.
    pub fn try_recv_from(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.0.try_recv(buf)
    }

    /// Polls for [`send`](Self::send).
    pub fn poll_send(&self, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        self.0.poll_send(cx, buf, None)
    }

    /// Polls for [`send_to`](Self::send_to).
    pub fn poll_send_to(
        &self,
        cx: &mut Context<'_>,
        buf: &[u8],
        target: SocketAddr,
    ) -> Poll<io::Result<usize>> {
        self.0.poll_send(cx, buf, Some(target))
    }

    /// Polls for [`recv`](Self::recv).
    pub fn poll_recv(&self, cx: &mut Context<'_>, buf: &mut [u8]) -> Poll<io::Result<usize>> {
        self.0.poll_recv(cx, buf).map_ok(|(count, _)| count)
    }

    /// Polls for [`recv_from`](Self::recv_from).
    pub fn poll_recv_from(
        &self,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<(usize, SocketAddr)>> {
        self.0.poll_recv(cx, buf)
    }

    /// Takes the socket's pending error (`SO_ERROR`).
    pub fn take_error(&self) -> io::Result<Option<io::Error>> {
        self.0.view().take_error()
    }

    /// Whether `SO_BROADCAST` is set.
    pub fn broadcast(&self) -> io::Result<bool> {
        self.0.view().os_option("broadcast", Socket::broadcast)
    }

    /// Allows sending to broadcast addresses (`SO_BROADCAST`).
    pub fn set_broadcast(&self, on: bool) -> io::Result<()> {
        self.0
            .view()
            .os_option("broadcast", |socket| socket.set_broadcast(on))
    }

    /// The time to live of outgoing packets (`IP_TTL`).
    pub fn ttl(&self) -> io::Result<u32> {
        self.0.view().ttl()
    }

    /// Sets the time to live of outgoing packets (`IP_TTL`).
    pub fn set_ttl(&self, ttl: u32) -> io::Result<()> {
        self.0.view().set_ttl(ttl)
    }

    /// The time to live of outgoing multicast packets (`IP_MULTICAST_TTL`).
    pub fn multicast_ttl_v4(&self) -> io::Result<u32> {
        self.0
            .view()
            .os_option("multicast", Socket::multicast_ttl_v4)
    }

    /// Sets the time to live of outgoing multicast packets (`IP_MULTICAST_TTL`).
    pub fn set_multicast_ttl_v4(&self, ttl: u32) -> io::Result<()> {
        self.0
            .view()
            .os_option("multicast", |socket| socket.set_multicast_ttl_v4(ttl))
    }

    /// Whether `IP_MULTICAST_LOOP` is set.
    pub fn multicast_loop_v4(&self) -> io::Result<bool> {
        self.0
            .view()
            .os_option("multicast", Socket::multicast_loop_v4)
    }

    /// Delivers the IPv4 multicast that it sends to this host too (`IP_MULTICAST_LOOP`).
    pub fn set_multicast_loop_v4(&self, on: bool) -> io::Result<()> {
        self.0
            .view()
            .os_option("multicast", |socket| socket.set_multicast_loop_v4(on))
    }

    /// Whether `IPV6_MULTICAST_LOOP` is set.
    pub fn multicast_loop_v6(&self) -> io::Result<bool> {
        self.0
            .view()
            .os_option("multicast", Socket::multicast_loop_v6)
    }

    /// Delivers the IPv6 multicast that it sends to this host too (`IPV6_MULTICAST_LOOP`).
    pub fn set_multicast_loop_v6(&self, on: bool) -> io::Result<()> {
        self.0
            .view()
            .os_option("multicast", |socket| socket.set_multicast_loop_v6(on))
    }

    /// Joins an IPv4 multicast group on the interface with the given address.
    pub fn join_multicast_v4(&self, group: Ipv4Addr, interface: Ipv4Addr) -> io::Result<()> {
        self.0.view().os_option("multicast", |socket| {
            socket.join_multicast_v4(&group, &interface)
        })
    }

    /// Joins an IPv6 multicast group on the interface with the given index.
    pub fn join_multicast_v6(&self, group: &Ipv6Addr, interface: u32) -> io::Result<()> {
        self.0.view().os_option("multicast", |socket| {
            socket.join_multicast_v6(group, interface)
        })
    }

    /// Leaves an IPv4 multicast group on the interface with the given address.
    pub fn leave_multicast_v4(&self, group: Ipv4Addr, interface: Ipv4Addr) -> io::Result<()> {
        self.0.view().os_option("multicast", |socket| {
            socket.leave_multicast_v4(&group, &interface)
        })
    }

    /// Leaves an IPv6 multicast group on the interface with the given index.
    pub fn leave_multicast_v6(&self, group: &Ipv6Addr, interface: u32) -> io::Result<()> {
        self.0.view().os_option("multicast", |socket| {
            socket.leave_multicast_v6(group, interface)
        })
    }
}

std_conversions!(UdpSocket(Datagram), net::UdpSocket);
socket_traits!(UdpSocket: local_addr, peer_addr);
