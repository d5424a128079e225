//! The handle through which a TCP or UDP socket reaches the fabric.

use std::io::{self, IoSlice};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr};
use std::sync::Arc;
use std::task::Waker;

use runq_exec_core::io::Ready;
use runq_exec_core::seam::net::{Direction, Endpoint, Protocol, ReadyExt, Settings, Waiter};
use socket2::SockAddr;

use super::fabric::{Errno, Fabric, LockedFabric, Mailbox, Role, SocketId};
use super::hosts::HostId;

/// Dropping it closes the socket.
pub(crate) struct SocketHandle {
    pub fabric: Arc<LockedFabric>,
    pub id: SocketId,
    pub protocol: Protocol,
}

impl SocketHandle {
    pub fn new(fabric: &Arc<LockedFabric>, id: SocketId, protocol: Protocol) -> Self {
        let fabric = fabric.clone();
        Self {
            fabric,
            id,
            protocol,
        }
    }

    pub fn open(
        fabric: &Arc<LockedFabric>,
        host: HostId,
        protocol: Protocol,
        is_ipv6: bool,
    ) -> Self {
        let anywhere: IpAddr = match is_ipv6 {
            true => Ipv6Addr::UNSPECIFIED.into(),
            false => Ipv4Addr::UNSPECIFIED.into(),
        };
        let role = match protocol {
            Protocol::Udp => Role::Datagram(Mailbox::default()),
            _ => Role::Unconnected,
        };
        let id = fabric.with(|fabric| fabric.insert(host, (anywhere, 0).into(), role));
        Self::new(fabric, id, protocol)
    }

    pub fn with<T>(&self, call: impl FnOnce(&mut Fabric, SocketId) -> T) -> T {
        self.fabric.with(|fabric| call(fabric, self.id))
    }
}

fn ip_addr(addr: &SockAddr) -> io::Result<SocketAddr> {
    Ok(addr.as_socket().ok_or(Errno(libc::EAFNOSUPPORT))?)
}

impl Endpoint for SocketHandle {
    fn bind(&self, addr: &SockAddr) -> io::Result<()> {
        self.with(|fabric, id| fabric.bind(id, ip_addr(addr)?))
    }

    fn listen(&self) -> io::Result<()> {
        self.with(Fabric::listen)
    }

    fn accept(&self) -> io::Result<(Box<dyn Endpoint>, SockAddr)> {
        if super::choices::empties_accept() {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        let (id, peer) = self.with(Fabric::accept)?;
        let stream = Self::new(&self.fabric, id, self.protocol);
        Ok((Box::new(stream), peer.into()))
    }

    fn connect(&self, peer: &SockAddr) -> io::Result<()> {
        self.with(|fabric, id| match self.protocol {
            Protocol::Udp => fabric.connect_datagram(id, ip_addr(peer)?),
            _ => fabric.connect_stream(id, ip_addr(peer)?),
        })
    }

    fn send(&self, bufs: &[IoSlice<'_>], to: Option<&SockAddr>) -> io::Result<usize> {
        self.with(|fabric, id| match self.protocol {
            Protocol::Udp => fabric.send_datagram(id, bufs, to.map(ip_addr).transpose()?),
            _ => fabric.write(id, bufs),
        })
    }

    fn read(&self, buf: &mut [u8], peeks: bool) -> io::Result<usize> {
        self.with(|fabric, id| fabric.read(id, buf, peeks))
    }

    fn recv(&self, peeks: bool) -> io::Result<(Vec<u8>, SockAddr)> {
        let (bytes, sender) = self.with(|fabric, id| fabric.read_datagram(id, peeks))?;
        Ok((bytes, sender.into()))
    }

    fn shutdown(&self, _: Shutdown) {
        self.with(Fabric::shutdown_write);
    }

    fn local_addr(&self) -> SockAddr {
        self.with(|fabric, id| fabric.socket(id).local.into())
    }

    fn peer_addr(&self) -> io::Result<SockAddr> {
        let peer = self.with(|fabric, id| match &fabric.socket(id).role {
            Role::Stream(connection) => connection.peer_addr(),
            Role::Datagram(mailbox) => mailbox.peer.filter(|peer| peer.port() != 0),
            _ => None,
        });
        Ok(peer.ok_or(Errno(libc::ENOTCONN))?.into())
    }

    fn take_error(&self) -> Option<io::Error> {
        self.with(|fabric, id| fabric.socket(id).error.take().map(io::Error::from))
    }

    fn settings(&self, access: &mut dyn FnMut(&mut Settings)) {
        self.with(|fabric, id| access(&mut fabric.socket(id).settings));
    }

    fn is_ready(&self, direction: Direction) -> bool {
        self.with(|fabric, id| fabric.is_ready(id, direction))
    }

    fn conditions(&self) -> Ready {
        self.with(|fabric, id| {
            let socket = fabric.socket(id);
            let ends = match &socket.role {
                Role::Stream(connection) => connection.ends(),
                _ => Ready::EMPTY,
            };
            ends | Ready::ERROR.only_if(socket.error.is_some())
        })
    }

    fn watch(&self, direction: Direction, waiter: Waiter, waker: Option<Waker>) {
        let _replaced = self.with(|fabric, id| fabric.watch(id, direction, waiter, waker));
    }
}

impl Drop for SocketHandle {
    fn drop(&mut self) {
        let _socket = self.with(|fabric, id| (!fabric.is_parked(id)).then(|| fabric.close(id)));
    }
}
