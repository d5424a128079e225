//! The halves of a [`TcpStream`].

pub(super) mod listener;
pub(super) mod socket;
pub(super) mod stream;

use stream::TcpStream;

super::halves::halves!(TcpStream, std::net::SocketAddr);
