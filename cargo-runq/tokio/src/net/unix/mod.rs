//! Pipes, and the types that Unix sockets use.

mod credentials;
pub(super) mod datagram;
pub(super) mod listener;
pub mod pipe;
pub(super) mod socket;
pub(super) mod stream;

pub use base::net::unix::{SocketAddr, gid_t, pid_t, uid_t};
pub use credentials::UCred;
pub use socket::{Permissions, mode_t};
use stream::UnixStream;

super::halves::halves!(UnixStream, SocketAddr);
