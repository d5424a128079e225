//! A TCP socket that accepts connections.

use std::io;
use std::net::{self, SocketAddr};

use super::stream::TcpStream;
use crate::io::bound::Bound;
use crate::net::addr::{ToSocketAddrs, lookup_host, no_addresses, try_each};
use crate::net::socket::forward;
use crate::net::stream::listener;

listener!(TcpListener, net::TcpListener, TcpStream, SocketAddr);

impl TcpListener {
    pub async fn bind<A: ToSocketAddrs>(addr: A) -> io::Result<Self> {
        let bind = |addr| Bound::open(runq_exec_core::net::TcpListener::bind(addr));
        let addrs = lookup_host(addr).await?;
        try_each(addrs, no_addresses, bind).await.map(Self)
    }

    forward! {
        fn ttl() -> u32;
        fn set_ttl(ttl: u32) -> ();
    }
}
