//! A Unix socket that accepts connections.

use std::io;
use std::os::unix::net;
use std::path::Path;

use super::SocketAddr;
use super::stream::{UnixStream, path_of};
use crate::net::stream::listener;

listener!(UnixListener, net::UnixListener, UnixStream, SocketAddr);

impl UnixListener {
    #[track_caller]
    pub fn bind<P: AsRef<Path>>(path: P) -> io::Result<Self> {
        Self::new(|| runq_exec_core::net::UnixListener::bind(path))
    }

    #[track_caller]
    pub fn bind_addr(socket_addr: &SocketAddr) -> io::Result<Self> {
        Self::bind(path_of(socket_addr))
    }
}
