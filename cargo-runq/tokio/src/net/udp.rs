//! A UDP socket.

use std::io;
use std::net::{self, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::task::{Context, Poll, ready};

use runq_exec_core::net as native;

use super::addr::{ToSocketAddrs, lookup_host, no_addresses, try_each};
use super::datagram::datagram;
use super::socket::{forward, ip_options};
use crate::io::ReadBuf;
use crate::io::bound::Bound;

datagram!(UdpSocket, net::UdpSocket, SocketAddr);

impl UdpSocket {
    pub async fn bind<A: ToSocketAddrs>(addr: A) -> io::Result<Self> {
        let bind = |addr| Bound::open(native::UdpSocket::bind(addr));
        let addrs = lookup_host(addr).await?;
        try_each(addrs, no_addresses, bind).await.map(Self)
    }

    pub async fn connect<A: ToSocketAddrs>(&self, addr: A) -> io::Result<()> {
        let addrs = lookup_host(addr).await?;
        try_each(addrs, no_addresses, |addr| self.0.connect(addr)).await
    }

    pub async fn send_to<A: ToSocketAddrs>(&self, buf: &[u8], addr: A) -> io::Result<usize> {
        let target = lookup_host(addr).await?.next().ok_or_else(no_addresses)?;
        self.0.wait(self.0.send_to(buf, target)).await
    }

    pub fn poll_send_to(
        &self,
        cx: &mut Context<'_>,
        buf: &[u8],
        target: SocketAddr,
    ) -> Poll<io::Result<usize>> {
        self.0.poll(cx, |it, cx| it.poll_send_to(cx, buf, target))
    }

    pub async fn peek(&self, buf: &mut [u8]) -> io::Result<usize> {
        Ok(self.peek_from(buf).await?.0)
    }

    pub fn try_peek(&self, buf: &mut [u8]) -> io::Result<usize> {
        Ok(self.try_peek_from(buf)?.0)
    }

    pub fn poll_peek(&self, cx: &mut Context<'_>, buf: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        self.poll_peek_from(cx, buf).map_ok(drop)
    }

    pub async fn peek_from(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.0.wait(self.0.peek_from(buf)).await
    }

    pub fn poll_peek_from(
        &self,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<SocketAddr>> {
        let room = buf.initialize_unfilled();
        let (count, sender) = ready!(self.0.poll(cx, |it, cx| it.poll_peek_from(cx, room)))?;
        buf.advance(count);
        Poll::Ready(Ok(sender))
    }

    pub async fn peek_sender(&self) -> io::Result<SocketAddr> {
        Ok(self.peek_from(&mut [0]).await?.1)
    }

    pub fn try_peek_sender(&self) -> io::Result<SocketAddr> {
        Ok(self.try_peek_from(&mut [0])?.1)
    }

    pub fn poll_peek_sender(&self, cx: &mut Context<'_>) -> Poll<io::Result<SocketAddr>> {
        self.poll_peek_from(cx, &mut ReadBuf::new(&mut [0]))
    }

    ip_options!();

    forward! {
        fn try_send_to(buf: &[u8], target: SocketAddr) -> usize;
        fn try_peek_from(buf: &mut [u8]) -> (usize, SocketAddr);
        fn broadcast() -> bool;
        fn set_broadcast(on: bool) -> ();
        fn ttl() -> u32;
        fn set_ttl(ttl: u32) -> ();
        fn multicast_ttl_v4() -> u32;
        fn set_multicast_ttl_v4(ttl: u32) -> ();
        fn multicast_loop_v4() -> bool;
        fn set_multicast_loop_v4(on: bool) -> ();
        fn multicast_loop_v6() -> bool;
        fn set_multicast_loop_v6(on: bool) -> ();
        fn join_multicast_v4(multiaddr: Ipv4Addr, interface: Ipv4Addr) -> ();
        fn join_multicast_v6(multiaddr: &Ipv6Addr, interface: u32) -> ();
        fn leave_multicast_v4(multiaddr: Ipv4Addr, interface: Ipv4Addr) -> ();
        fn leave_multicast_v6(multiaddr: &Ipv6Addr, interface: u32) -> ();
    }
}
