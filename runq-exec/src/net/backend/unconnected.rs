//! A stream socket on its way to being a listener or a connection.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use rustix::io::Errno;
use socket2::{Domain, SockAddr, Socket, Type};

use super::{Listener, Stream};

#[derive(Debug)]
pub(in crate::net) struct Unconnected(Socket);

impl Unconnected {
    pub fn new(domain: Domain) -> io::Result<Self> {
        super::open(domain, Type::STREAM).map(Self)
    }

    pub fn set_reuse_address(&self, reuse: bool) -> io::Result<()> {
        self.0.set_reuse_address(reuse)
    }

    pub fn option<R>(&self, access: impl FnOnce(&Socket) -> io::Result<R>) -> io::Result<R> {
        access(&self.0)
    }

    pub fn local_addr(&self) -> io::Result<SockAddr> {
        self.0.local_addr()
    }

    pub fn bind(&self, addr: &SockAddr) -> io::Result<()> {
        self.0.bind(addr)
    }

    /// The OS cuts `backlog` down to its own limit.
    pub fn listen(self, backlog: u32) -> io::Result<Listener> {
        self.0.listen(backlog.try_into().unwrap_or(i32::MAX))?;
        Ok(Listener::new(self.0))
    }

    pub async fn connect(self, addr: &SockAddr) -> io::Result<Stream> {
        match self.0.connect(addr) {
            Ok(()) => Ok(Stream::new(self.0)),
            Err(error) if Errno::from_io_error(&error) == Some(Errno::INPROGRESS) => {
                let stream = Stream::new(self.0);
                stream.established().await?;
                Ok(stream)
            }
            Err(error) => Err(error),
        }
    }
}

impl AsFd for Unconnected {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
