//! Linux makes a socket nonblocking in the call that creates it.

use std::ffi::c_int;
use std::io;
use std::os::fd::AsFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::SocketAddr;

use socket2::{Domain, SockAddr, Socket, Type};

/// Makes a write to a closed peer an error, not a signal.
pub(in crate::net) const SEND_FLAGS: c_int = libc::MSG_NOSIGNAL;

pub(in crate::net) fn open(domain: Domain, kind: Type) -> io::Result<Socket> {
    Socket::new(domain, kind.nonblocking(), None)
}

pub(super) fn accept(listener: &Socket) -> io::Result<(Socket, SockAddr)> {
    listener.accept4(libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC)
}

pub(in crate::net) fn abstract_addr(addr: &SockAddr) -> Option<io::Result<SocketAddr>> {
    addr.as_abstract_namespace()
        .map(SocketAddr::from_abstract_name)
}

/// Whether a blocking receive would give 0 where a nonblocking one gives `WouldBlock`, as it does
/// on a datagram socket that is shut down for reading.
pub(super) fn hides_end(socket: &impl AsFd) -> io::Result<bool> {
    Ok(crate::sys::poll(socket, libc::POLLRDHUP, false)? & libc::POLLRDHUP != 0)
}
