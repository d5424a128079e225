//! A UDP socket.

use std::future::ready;
use std::io;
use std::net::{self, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::task::{Context, Poll};

use socket2::Socket;

use super::addr::{ToSocketAddrs, lookup_host, no_addresses, try_each};
use super::backend::{Datagram, ip_addr};
use super::datagram::datagram_methods;
use super::descriptor::{readiness_methods, socket_traits, std_conversions};
use super::options::{ip_options, ttl_options};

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
pub struct UdpSocket(pub(super) Datagram);

impl UdpSocket {
    /// Binds the first of the addresses that can be bound, or gives the last one's error.
    /// Port 0 asks for a free port.
    pub async fn bind<A: ToSocketAddrs>(addr: A) -> io::Result<Self> {
        let bind = |addr: SocketAddr| ready(Datagram::bound(&addr.into()).map(Self));
        try_each(lookup_host(addr).await?, no_addresses, bind).await
    }

    /// Chooses the peer that [`send`](Self::send) sends to, and receives from no other.
    pub async fn connect<A: ToSocketAddrs>(&self, addr: A) -> io::Result<()> {
        let connect = |addr: SocketAddr| ready(self.0.connect(&addr.into()));
        try_each(lookup_host(addr).await?, no_addresses, connect).await
    }

    /// Sends one datagram to the first address of `target`.
    pub async fn send_to<A: ToSocketAddrs>(&self, buf: &[u8], target: A) -> io::Result<usize> {
        let target = lookup_host(target).await?.next().ok_or_else(no_addresses)?;
        self.0.send(buf, Some(&target.into())).await
    }

    /// Like [`send_to`](Self::send_to), but gives `WouldBlock` where that would wait.
    pub fn try_send_to(&self, buf: &[u8], target: SocketAddr) -> io::Result<usize> {
        self.0.try_send(buf, Some(&target.into()))
    }

    /// Polls for [`send_to`](Self::send_to).
    pub fn poll_send_to(
        &self,
        cx: &mut Context<'_>,
        buf: &[u8],
        target: SocketAddr,
    ) -> Poll<io::Result<usize>> {
        self.0.poll_send(cx, buf, Some(&target.into()))
    }

    /// Like [`recv`](Self::recv), but leaves the datagram queued.
    pub async fn peek(&self, buf: &mut [u8]) -> io::Result<usize> {
        Ok(self.0.recv(buf, true).await?.0)
    }

    /// Like [`recv_from`](Self::recv_from), but leaves the datagram queued.
    pub async fn peek_from(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        let (count, sender) = self.0.recv(buf, true).await?;
        Ok((count, ip_addr(sender)?))
    }

    /// Like [`peek_from`](Self::peek_from), but gives `WouldBlock` where that would wait.
    pub fn try_peek_from(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        let (count, sender) = self.0.try_recv(buf, true)?;
        Ok((count, ip_addr(sender)?))
    }

    /// Polls for [`peek_from`](Self::peek_from).
    pub fn poll_peek_from(
        &self,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<(usize, SocketAddr)>> {
        let (count, sender) = std::task::ready!(self.0.poll_recv(cx, buf, true))?;
        Poll::Ready(Ok((count, ip_addr(sender)?)))
    }

    /// Whether `SO_BROADCAST` is set.
    pub fn broadcast(&self) -> io::Result<bool> {
        self.0.os_option("broadcast", Socket::broadcast)
    }

    /// Allows sending to broadcast addresses (`SO_BROADCAST`).
    pub fn set_broadcast(&self, on: bool) -> io::Result<()> {
        self.0
            .os_option("broadcast", |socket| socket.set_broadcast(on))
    }

    /// The time to live of outgoing multicast packets (`IP_MULTICAST_TTL`).
    pub fn multicast_ttl_v4(&self) -> io::Result<u32> {
        self.0.os_option("multicast", Socket::multicast_ttl_v4)
    }

    /// Sets the time to live of outgoing multicast packets (`IP_MULTICAST_TTL`).
    pub fn set_multicast_ttl_v4(&self, ttl: u32) -> io::Result<()> {
        self.0
            .os_option("multicast", |socket| socket.set_multicast_ttl_v4(ttl))
    }

    /// Whether `IP_MULTICAST_LOOP` is set.
    pub fn multicast_loop_v4(&self) -> io::Result<bool> {
        self.0.os_option("multicast", Socket::multicast_loop_v4)
    }

    /// Delivers the IPv4 multicast that it sends to this host too (`IP_MULTICAST_LOOP`).
    pub fn set_multicast_loop_v4(&self, on: bool) -> io::Result<()> {
        self.0
            .os_option("multicast", |socket| socket.set_multicast_loop_v4(on))
    }

    /// Whether `IPV6_MULTICAST_LOOP` is set.
    pub fn multicast_loop_v6(&self) -> io::Result<bool> {
        self.0.os_option("multicast", Socket::multicast_loop_v6)
    }

    /// Delivers the IPv6 multicast that it sends to this host too (`IPV6_MULTICAST_LOOP`).
    pub fn set_multicast_loop_v6(&self, on: bool) -> io::Result<()> {
        self.0
            .os_option("multicast", |socket| socket.set_multicast_loop_v6(on))
    }

    /// Joins an IPv4 multicast group on the interface with the given address.
    pub fn join_multicast_v4(&self, group: Ipv4Addr, interface: Ipv4Addr) -> io::Result<()> {
        self.0.os_option("multicast", |socket| {
            socket.join_multicast_v4(&group, &interface)
        })
    }

    /// Joins an IPv6 multicast group on the interface with the given index.
    pub fn join_multicast_v6(&self, group: &Ipv6Addr, interface: u32) -> io::Result<()> {
        self.0.os_option("multicast", |socket| {
            socket.join_multicast_v6(group, interface)
        })
    }

    /// Leaves an IPv4 multicast group on the interface with the given address.
    pub fn leave_multicast_v4(&self, group: Ipv4Addr, interface: Ipv4Addr) -> io::Result<()> {
        self.0.os_option("multicast", |socket| {
            socket.leave_multicast_v4(&group, &interface)
        })
    }

    /// Leaves an IPv6 multicast group on the interface with the given index.
    pub fn leave_multicast_v6(&self, group: &Ipv6Addr, interface: u32) -> io::Result<()> {
        self.0.os_option("multicast", |socket| {
            socket.leave_multicast_v6(group, interface)
        })
    }
}

datagram_methods!(UdpSocket, SocketAddr, ip_addr);
readiness_methods!(UdpSocket, poll_recv_ready, poll_send_ready);
ip_options!(UdpSocket);
std_conversions!(UdpSocket(Datagram), net::UdpSocket);
ttl_options!(UdpSocket);
socket_traits!(UdpSocket: local_addr, peer_addr);
