//! A Unix datagram socket.

use std::io;
use std::net::Shutdown;
use std::os::unix::net;
use std::path::Path;
use std::task::{Context, Poll};

use runq_exec_core::net as native;
use runq_exec_core::seam::runtime::net::{assume_writable, send_to};

use super::SocketAddr;
use crate::net::datagram::datagram;
use crate::net::socket::forward;

datagram!(UnixDatagram, net::UnixDatagram, SocketAddr);

impl UnixDatagram {
    pub fn bind<P: AsRef<Path>>(path: P) -> io::Result<Self> {
        Self::new(|| native::UnixDatagram::bind(path))
    }

    pub fn unbound() -> io::Result<Self> {
        Self::new(native::UnixDatagram::unbound)
    }

    pub fn pair() -> io::Result<(Self, Self)> {
        let (one, other) = native::UnixDatagram::pair()?;
        assume_writable(&one);
        assume_writable(&other);
        Ok((Self::new(|| Ok(one))?, Self::new(|| Ok(other))?))
    }

    pub fn connect<P: AsRef<Path>>(&self, path: P) -> io::Result<()> {
        self.0.connect(path)
    }

    pub async fn send_to<P: AsRef<Path>>(&self, buf: &[u8], target: P) -> io::Result<usize> {
        let call = send_to(&self.0, buf, target.as_ref());
        self.0.wait(call).await
    }

    pub fn try_send_to<P: AsRef<Path>>(&self, buf: &[u8], target: P) -> io::Result<usize> {
        self.0.try_send_to(buf, target)
    }

    pub fn poll_send_to<P: AsRef<Path>>(
        &self,
        cx: &mut Context<'_>,
        buf: &[u8],
        target: P,
    ) -> Poll<io::Result<usize>> {
        self.0.poll(cx, |it, cx| it.poll_send_to(cx, buf, target))
    }

    forward! {
        fn shutdown(how: Shutdown) -> ();
    }
}
