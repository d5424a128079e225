//! The portable way to make a nonblocking socket, in two calls.

use std::ffi::c_int;
use std::io;
use std::os::unix::net::SocketAddr;

use socket2::{Domain, SockAddr, Socket, Type};

/// Makes a write to a closed peer an error, not a signal.
#[cfg(not(target_vendor = "apple"))]
pub(in crate::net) const SEND_FLAGS: c_int = libc::MSG_NOSIGNAL;
/// std and socket2 set `SO_NOSIGPIPE` on the sockets that they make here.
#[cfg(target_vendor = "apple")]
pub(in crate::net) const SEND_FLAGS: c_int = 0;

pub(in crate::net) fn open(domain: Domain, kind: Type) -> io::Result<Socket> {
    let socket = Socket::new(domain, kind, None)?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

pub(super) fn accept(listener: &Socket) -> io::Result<(Socket, SockAddr)> {
    let (socket, peer) = listener.accept()?;
    socket.set_nonblocking(true)?;
    Ok((socket, peer))
}

/// The abstract namespace is Linux's own.
pub(in crate::net) fn abstract_addr(_: &SockAddr) -> Option<io::Result<SocketAddr>> {
    None
}

/// Here a nonblocking receive gives 0 by itself once the socket is shut down for reading.
pub(super) fn hides_end(_: &impl std::os::fd::AsFd) -> io::Result<bool> {
    Ok(false)
}
