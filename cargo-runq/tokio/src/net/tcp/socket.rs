//! A TCP socket that is set up before it listens or connects.

use std::io;
use std::net::{self, SocketAddr};
use std::os::fd::{FromRawFd, IntoRawFd, RawFd};
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use runq_exec_core::net as native;
use runq_exec_core::seam::runtime::net::into_descriptor;

use super::{listener::TcpListener, stream::TcpStream};
use crate::net::socket::{forward, ip_options, socket_traits};

/// See [`runq_exec_core::net::TcpSocket`].
pub struct TcpSocket(AssertUnwindSafe<native::TcpSocket>);

impl TcpSocket {
    pub fn new_v4() -> io::Result<Self> {
        Ok(Self(AssertUnwindSafe(native::TcpSocket::new_v4()?)))
    }

    pub fn new_v6() -> io::Result<Self> {
        Ok(Self(AssertUnwindSafe(native::TcpSocket::new_v6()?)))
    }

    pub fn from_std_stream(std_stream: net::TcpStream) -> Self {
        Self(AssertUnwindSafe(native::TcpSocket::from_std_stream(
            std_stream,
        )))
    }

    pub fn listen(self, backlog: u32) -> io::Result<TcpListener> {
        TcpListener::new(|| self.0.0.listen(backlog))
    }

    pub async fn connect(self, addr: SocketAddr) -> io::Result<TcpStream> {
        TcpStream::connected(self.0.0.connect(addr)).await
    }

    ip_options!();

    forward! {
        fn bind(addr: SocketAddr) -> ();
        fn local_addr() -> SocketAddr;
        fn take_error() -> Option<io::Error>;
        fn keepalive() -> bool;
        fn set_keepalive(keepalive: bool) -> ();
        fn reuseaddr() -> bool;
        fn set_reuseaddr(reuseaddr: bool) -> ();
        fn reuseport() -> bool;
        fn set_reuseport(reuseport: bool) -> ();
        fn send_buffer_size() -> u32;
        fn set_send_buffer_size(size: u32) -> ();
        fn recv_buffer_size() -> u32;
        fn set_recv_buffer_size(size: u32) -> ();
        fn linger() -> Option<Duration>;
        fn set_linger(dur: Option<Duration>) -> ();
        fn set_zero_linger() -> ();
        fn nodelay() -> bool;
        fn set_nodelay(nodelay: bool) -> ();
    }
}

socket_traits!(TcpSocket);

#[allow(unsafe_code)]
impl FromRawFd for TcpSocket {
    unsafe fn from_raw_fd(fd: RawFd) -> Self {
        // SAFETY: the caller hands over an open descriptor.
        Self::from_std_stream(unsafe { net::TcpStream::from_raw_fd(fd) })
    }
}

impl IntoRawFd for TcpSocket {
    fn into_raw_fd(self) -> RawFd {
        let descriptor = into_descriptor(self.0.0).unwrap_or_else(|error| panic!("{error}"));
        descriptor.into_raw_fd()
    }
}
