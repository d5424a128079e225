//! The halves of a [`UnixStream`], and the addresses of Unix sockets.
//!
//! On Linux, a path that starts with a zero byte is a name in the abstract namespace.

pub(super) mod datagram;
pub(super) mod listener;
pub(super) mod stream;

use std::io;
#[doc(no_inline)]
pub use std::os::unix::net::SocketAddr;

use socket2::SockAddr;
use stream::UnixStream;

super::halves::halves!(UnixStream, SocketAddr);

fn unix_addr(addr: SockAddr) -> io::Result<SocketAddr> {
    if let Some(named) = super::backend::abstract_addr(&addr) {
        return named;
    }
    // The empty path is std's unnamed address.
    addr.as_unix()
        .map_or_else(|| SocketAddr::from_pathname(""), Ok)
}
