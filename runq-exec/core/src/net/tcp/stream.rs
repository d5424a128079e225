//! A TCP connection.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use crate::net::ToSocketAddrs;
use crate::net::addr::try_each;
use crate::net::backend::{Stream, Unconnected, ip_addr};
use crate::net::descriptor::{readiness_methods, socket_traits, std_conversions};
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
        try_each(addr, |addr| async move {
            Unconnected::for_addr(addr)?
                .connect(&addr.into())
                .await
                .map(Self)
        })
        .await
    }

    /// The address of this end.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        ip_addr(self.0.view().local_addr()?)
    }

    /// The address of the other end.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        ip_addr(self.0.view().peer_addr()?)
    }

    /// Takes the socket's pending error (`SO_ERROR`).
    pub fn take_error(&self) -> io::Result<Option<io::Error>> {
        self.0.view().take_error()
    }

    /// Whether small writes are sent at once (`TCP_NODELAY`).
    pub fn nodelay(&self) -> io::Result<bool> {
        self.0.view().nodelay()
    }

    /// Sends small writes at once, without waiting to merge them (`TCP_NODELAY`).
    pub fn set_nodelay(&self, nodelay: bool) -> io::Result<()> {
        self.0.view().set_nodelay(nodelay)
    }

    /// Whether acknowledgements are sent at once (`TCP_QUICKACK`). Linux only.
    #[cfg(target_os = "linux")]
    pub fn quickack(&self) -> io::Result<bool> {
        self.0
            .view()
            .shadow_option("`TCP_QUICKACK`", |socket| socket.tcp_quickack())
    }

    /// Sends acknowledgements at once, until the OS changes its mind (`TCP_QUICKACK`). Linux only.
    #[cfg(target_os = "linux")]
    pub fn set_quickack(&self, on: bool) -> io::Result<()> {
        self.0
            .view()
            .shadow_option("`TCP_QUICKACK`", |socket| socket.set_tcp_quickack(on))
    }

    /// How long closing waits for unsent bytes (`SO_LINGER`).
    pub fn linger(&self) -> io::Result<Option<Duration>> {
        self.0.view().linger()
    }

    /// Sets `SO_LINGER`. With more than zero, dropping the stream can block the whole executor.
    pub fn set_linger(&self, linger: Option<Duration>) -> io::Result<()> {
        self.0.view().set_linger(linger)
    }

    /// Makes dropping the stream discard unsent bytes and reset the connection.
    pub fn set_zero_linger(&self) -> io::Result<()> {
        self.set_linger(Some(Duration::ZERO))
    }

    /// The time to live of outgoing packets (`IP_TTL`).
    pub fn ttl(&self) -> io::Result<u32> {
        self.0.view().ttl()
    }

    /// Sets the time to live of outgoing packets (`IP_TTL`).
    pub fn set_ttl(&self, ttl: u32) -> io::Result<()> {
        self.0.view().set_ttl(ttl)
    }

    pub(in crate::net) fn backend(&self) -> &Stream {
        &self.0
    }
}

reader!(TcpStream);
writer!(TcpStream);
readiness_methods!(TcpStream, poll_read_ready, poll_write_ready);
std_conversions!(TcpStream(Stream), std::net::TcpStream);
socket_traits!(TcpStream: local_addr, peer_addr);
