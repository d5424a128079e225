//! A TCP connection.

use std::io;
use std::net::SocketAddr;

use crate::net::ToSocketAddrs;
use crate::net::addr::{lookup_host, no_addresses, try_each};
use crate::net::backend::{Stream, Unconnected, ip_addr};
use crate::net::descriptor::{readiness_methods, socket_traits, std_conversions};
use crate::net::options::{tcp_options, ttl_options};
use crate::net::stream::{reader, writer};

/// A TCP connection. Dropping it closes it.
///
/// Dropping a pending read, write, `peek`, `readable` or `writable` loses no bytes.
///
/// ```
/// use futures::{AsyncReadExt, AsyncWriteExt};
/// use runq_exec::net::TcpStream;
///
/// # runq_exec::block_on(async {
/// # let listener = runq_exec::net::TcpListener::bind("127.0.0.1:0").await?;
/// # let echo_server = listener.local_addr()?;
/// # runq_exec::spawn(async move {
/// #     let (reader, mut writer) = listener.accept().await?.0.into_split();
/// #     futures::io::copy(reader, &mut writer).await
/// # });
/// let mut stream = TcpStream::connect(echo_server).await?;
/// stream.write_all(b"ping").await?;
/// let mut reply = [0; 4];
/// stream.read_exact(&mut reply).await?;
/// assert_eq!(&reply, b"ping");
/// # std::io::Result::Ok(())
/// # }).unwrap();
/// ```
pub struct TcpStream(pub(super) Stream);

impl TcpStream {
    /// Connects to the first of the addresses that accepts, or gives the last one's error.
    /// Dropping the future abandons the attempt.
    pub async fn connect<A: ToSocketAddrs>(addr: A) -> io::Result<Self> {
        try_each(lookup_host(addr).await?, no_addresses, |addr| async move {
            let socket = Unconnected::for_addr(addr)?;
            socket.connect(&addr.into()).await.map(Self)
        })
        .await
    }

    /// The address of this end.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        ip_addr(self.0.local_addr()?)
    }

    /// The address of the other end.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        ip_addr(self.0.peer_addr()?)
    }

    /// Whether acknowledgements are sent at once (`TCP_QUICKACK`). Linux only.
    #[cfg(target_os = "linux")]
    pub fn quickack(&self) -> io::Result<bool> {
        self.0
            .os_option("`TCP_QUICKACK`", |socket| socket.tcp_quickack())
    }

    /// Sends acknowledgements at once, until the OS changes its mind (`TCP_QUICKACK`). Linux only.
    #[cfg(target_os = "linux")]
    pub fn set_quickack(&self, on: bool) -> io::Result<()> {
        self.0
            .os_option("`TCP_QUICKACK`", |socket| socket.set_tcp_quickack(on))
    }

    pub(in crate::net) fn backend(&self) -> &Stream {
        &self.0
    }
}

reader!(TcpStream);
writer!(TcpStream);
readiness_methods!(TcpStream, poll_read_ready, poll_write_ready);
std_conversions!(TcpStream(Stream), std::net::TcpStream);
ttl_options!(TcpStream);
tcp_options!(TcpStream);
socket_traits!(TcpStream: local_addr, peer_addr);
