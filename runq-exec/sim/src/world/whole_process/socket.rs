//! A socket of a whole process, which may be a Unix socket and may have a placeholder descriptor.

use std::io::{self, ErrorKind, IoSlice};
use std::net::Shutdown;
use std::task::Waker;

use runq_exec_core::io::Ready;
use runq_exec_core::seam::net::Protocol::{UnixDatagram, UnixStream};
use runq_exec_core::seam::net::{Direction, Endpoint, Settings, Waiter, not_simulated};
use socket2::{SockAddr, Socket};

use super::placeholder::{self, Placeholder};
use crate::world::network::endpoint::SocketHandle;
use crate::world::network::fabric::{Fabric, SocketId};

pub(super) struct ProcessSocket {
    pub handle: SocketHandle,
    pub placeholder: Placeholder,
}

impl ProcessSocket {
    pub fn new(handle: SocketHandle) -> Box<Self> {
        let placeholder = Placeholder::default();
        Box::new(Self {
            handle,
            placeholder,
        })
    }

    /// Every call comes this way, so that each sees the options that were set on the placeholder.
    fn updated(&self) -> &SocketHandle {
        self.placeholder.pass_on_changes(&self.handle);
        &self.handle
    }

    /// Makes a call, if this is a Unix socket.
    fn if_unix<T>(&self, call: impl FnOnce(&mut Fabric, SocketId) -> T) -> Option<T> {
        let handle = self.updated();
        handle.protocol.is_unix().then(|| handle.with(call))
    }

    /// The OS might have allowed what the simulation took for a clash of addresses.
    fn unless_shared(&self, error: io::Error) -> io::Error {
        match error.kind() == ErrorKind::AddrInUse && self.placeholder.may_share_port() {
            true => not_simulated("sharing a port by `SO_REUSEPORT` or `IPV6_V6ONLY`"),
            false => error,
        }
    }
}

impl Endpoint for ProcessSocket {
    fn descriptor(&self) -> Option<io::Result<&Socket>> {
        Some(self.placeholder.lend(self.updated()))
    }

    /// The simulated socket stays open for as long as the result does.
    fn into_descriptor(mut self: Box<Self>) -> io::Result<Socket> {
        let socket = self.placeholder.take(&self.handle)?;
        let name = placeholder::name(&socket)?;
        self.handle.with(|fabric, id| fabric.park(id, name));
        Ok(socket)
    }

    fn bind(&self, addr: &SockAddr) -> io::Result<()> {
        self.if_unix(|fabric, id| fabric.bind_unix(id, addr))
            .unwrap_or_else(|| self.handle.bind(addr))
            .map_err(|error| self.unless_shared(error))
    }

    fn listen(&self) -> io::Result<()> {
        self.if_unix(Fabric::listen_unix)
            .unwrap_or_else(|| self.handle.listen())
            .map_err(|error| self.unless_shared(error))
    }

    fn accept(&self) -> io::Result<(Box<dyn Endpoint>, SockAddr)> {
        let accept_tcp = || (self.handle.with(Fabric::accept)).map(|(id, peer)| (id, peer.into()));
        let (id, peer) = (self.if_unix(Fabric::accept_unix)).unwrap_or_else(accept_tcp)?;
        let stream = SocketHandle::new(&self.handle.fabric, id, self.handle.protocol);
        Ok((Self::new(stream), peer))
    }

    fn connect(&self, peer: &SockAddr) -> io::Result<()> {
        let handle = self.updated();
        match handle.protocol {
            UnixStream => handle.with(|fabric, id| fabric.connect_unix_stream(id, peer)),
            UnixDatagram => handle.with(|fabric, id| fabric.connect_unix_datagram(id, peer)),
            _ => handle.connect(peer),
        }
    }

    fn send(&self, bufs: &[IoSlice<'_>], to: Option<&SockAddr>) -> io::Result<usize> {
        let handle = self.updated();
        match handle.protocol {
            UnixStream => handle.with(|fabric, id| fabric.write_unix(id, bufs)),
            UnixDatagram => handle.with(|fabric, id| fabric.send_unix_datagram(id, bufs, to)),
            _ => handle.send(bufs, to),
        }
    }

    fn read(&self, buf: &mut [u8], peeks: bool) -> io::Result<usize> {
        self.if_unix(|fabric, id| fabric.read_unix(id, buf, peeks))
            .unwrap_or_else(|| self.handle.read(buf, peeks))
    }

    fn recv(&self, peeks: bool) -> io::Result<(Vec<u8>, SockAddr)> {
        self.if_unix(|fabric, id| fabric.read_unix_datagram(id, peeks))
            .unwrap_or_else(|| self.handle.recv(peeks))
    }

    fn shutdown(&self, how: Shutdown) {
        self.if_unix(|fabric, id| fabric.shutdown_unix(id, how))
            .unwrap_or_else(|| self.handle.shutdown(how));
    }

    fn local_addr(&self) -> SockAddr {
        let unix = self.if_unix(|fabric, id| Some(fabric.unix_ref(id)?.local.clone()));
        unix.flatten().unwrap_or_else(|| self.handle.local_addr())
    }

    fn peer_addr(&self) -> io::Result<SockAddr> {
        let unix = self.if_unix(|fabric, id| Some(fabric.unix_ref(id)?.peer.clone()?.1));
        unix.flatten().map_or_else(|| self.handle.peer_addr(), Ok)
    }

    fn take_error(&self) -> Option<io::Error> {
        self.updated().take_error()
    }

    fn settings(&self, access: &mut dyn FnMut(&mut Settings)) {
        self.updated().settings(access);
    }

    fn is_ready(&self, direction: Direction) -> bool {
        self.updated().is_ready(direction)
    }

    fn conditions(&self) -> Ready {
        let unix = self.if_unix(|fabric, id| Some(fabric.unix_ref(id)?.ends()));
        unix.flatten().unwrap_or(Ready::EMPTY) | self.handle.conditions()
    }

    /// The call that has had to wait has passed on the options already.
    fn watch(&self, direction: Direction, waiter: Waiter, waker: Option<Waker>) {
        self.handle.watch(direction, waiter, waker);
    }
}

impl Drop for ProcessSocket {
    fn drop(&mut self) {
        self.placeholder.pass_on_options(&self.handle);
    }
}
