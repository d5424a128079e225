//! The address of a Unix socket, as std has it.

use std::io;
use std::os::unix::net::SocketAddr;

use socket2::SockAddr;

pub(super) fn unix_addr(addr: SockAddr) -> io::Result<SocketAddr> {
    if let Some(named) = crate::net::backend::abstract_addr(&addr) {
        return named;
    }
    // The empty path is std's unnamed address.
    addr.as_unix()
        .map_or_else(|| SocketAddr::from_pathname(""), Ok)
}
