//! The halves of a [`UnixStream`], and the addresses of Unix sockets.
//!
//! On Linux, a path that starts with a zero byte is a name in the abstract namespace.

mod addr;
pub(super) mod datagram;
pub(super) mod listener;
pub(super) mod stream;

#[doc(no_inline)]
pub use std::os::unix::net::SocketAddr;

use stream::UnixStream;

super::halves::halves!(UnixStream, SocketAddr);
