//! A TCP connection.

use std::io;
use std::net::{self, SocketAddr};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use crate::io::ReadBuf;
use crate::net::addr::{ToSocketAddrs, lookup_host, no_addresses, try_each};
use crate::net::socket::forward;
use crate::net::stream::stream;

stream!(TcpStream, net::TcpStream, SocketAddr);

impl TcpStream {
    pub async fn connect<A: ToSocketAddrs>(addr: A) -> io::Result<Self> {
        let connect = |addr| Self::connected(runq_exec_core::net::TcpStream::connect(addr));
        try_each(lookup_host(addr).await?, no_addresses, connect).await
    }

    pub async fn peek(&self, buf: &mut [u8]) -> io::Result<usize> {
        self.0.wait(self.0.peek(buf)).await
    }

    pub fn poll_peek(
        &self,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<usize>> {
        let room = buf.initialize_unfilled();
        let count = ready!(self.0.poll(cx, |it, cx| it.poll_peek(cx, room)))?;
        buf.advance(count);
        Poll::Ready(Ok(count))
    }

    forward! {
        fn nodelay() -> bool;
        fn set_nodelay(nodelay: bool) -> ();
        #[cfg(target_os = "linux")]
        fn quickack() -> bool;
        #[cfg(target_os = "linux")]
        fn set_quickack(quickack: bool) -> ();
        fn linger() -> Option<Duration>;
        fn set_linger(dur: Option<Duration>) -> ();
        fn set_zero_linger() -> ();
        fn ttl() -> u32;
        fn set_ttl(ttl: u32) -> ();
    }
}
