//! A socket's owner's handle to it, through which `net` reaches the fabric.

use std::io::{self, IoSlice};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr};
use std::sync::Arc;
use std::task::Waker;

use runq_exec_core::io::Ready;
use runq_exec_core::seam::net::{Direction, Endpoint, Inode, Protocol, Settings, Waiter};
use rustix::io::Errno;
use socket2::SockAddr;

use super::fabric::{LockedFabric, Mailbox, Role, SocketId};
use crate::world::hosts::HostId;

struct Owned {
    fabric: Arc<LockedFabric>,
    id: SocketId,
    protocol: Protocol,
}

pub(super) fn own(
    fabric: &Arc<LockedFabric>,
    id: SocketId,
    protocol: Protocol,
) -> Box<dyn Endpoint> {
    let fabric = fabric.clone();
    Box::new(Owned {
        fabric,
        id,
        protocol,
    })
}

pub(super) fn open(
    fabric: &Arc<LockedFabric>,
    host: HostId,
    protocol: Protocol,
    is_ipv6: bool,
) -> Box<dyn Endpoint> {
    let anywhere: IpAddr = match is_ipv6 {
        true => Ipv6Addr::UNSPECIFIED.into(),
        false => Ipv4Addr::UNSPECIFIED.into(),
    };
    let local = (anywhere, 0).into();
    let id = fabric.with(|fabric| match protocol {
        Protocol::Tcp => fabric.insert(host, local, Role::Unconnected),
        Protocol::Udp => fabric.insert(host, local, Role::Datagram(Mailbox::default())),
        Protocol::UnixStream | Protocol::UnixDatagram => fabric.insert_unix(host, protocol),
    });
    own(fabric, id, protocol)
}

fn ip_addr(addr: &SockAddr) -> io::Result<SocketAddr> {
    Ok(addr.as_socket().ok_or(Errno::AFNOSUPPORT)?)
}

impl Endpoint for Owned {
    fn protocol(&self) -> Protocol {
        self.protocol
    }

    fn has_shadow(&self) -> bool {
        self.fabric.is_whole_process
    }

    fn park(&self, shadow: Inode) {
        self.fabric.with(|fabric| fabric.park(self.id, shadow));
    }

    fn bind(&self, addr: &SockAddr) -> io::Result<()> {
        self.fabric.with(|fabric| match self.protocol.is_unix() {
            true => fabric.bind_unix(self.id, addr),
            false => fabric.bind(self.id, ip_addr(addr)?),
        })
    }

    fn take_address(&self, addr: &SockAddr) -> io::Result<()> {
        match self.protocol.is_unix() {
            true => self.fabric.with(|fabric| fabric.name_unix(self.id, addr)),
            false => self.bind(addr),
        }
    }

    fn listen(&self) -> io::Result<()> {
        self.fabric.with(|fabric| match self.protocol.is_unix() {
            true => fabric.listen_unix(self.id),
            false => fabric.listen(self.id),
        })
    }

    fn accept(&self) -> io::Result<(Box<dyn Endpoint>, SockAddr)> {
        if crate::world::choices::empties_accept() {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        let (id, peer) = self.fabric.with(|fabric| match self.protocol.is_unix() {
            true => fabric.accept_unix(self.id),
            false => fabric.accept(self.id).map(|(id, peer)| (id, peer.into())),
        })?;
        Ok((own(&self.fabric, id, self.protocol), peer))
    }

    fn connect(&self, peer: &SockAddr) -> io::Result<()> {
        self.fabric.with(|fabric| match self.protocol {
            Protocol::Tcp => fabric.connect_stream(self.id, ip_addr(peer)?),
            Protocol::Udp => fabric.connect_datagram(self.id, ip_addr(peer)?),
            Protocol::UnixStream => fabric.connect_unix_stream(self.id, peer),
            Protocol::UnixDatagram => fabric.connect_unix_datagram(self.id, peer),
        })
    }

    fn send(&self, bufs: &[IoSlice<'_>], to: Option<&SockAddr>) -> io::Result<usize> {
        self.fabric.with(|fabric| match self.protocol {
            Protocol::Tcp => fabric.write(self.id, bufs),
            Protocol::Udp => fabric.send_datagram(self.id, bufs, to.map(ip_addr).transpose()?),
            Protocol::UnixStream => fabric.write_unix(self.id, bufs),
            Protocol::UnixDatagram => fabric.send_unix_datagram(self.id, bufs, to),
        })
    }

    fn read(&self, buf: &mut [u8], peeks: bool) -> io::Result<usize> {
        self.fabric.with(|fabric| match self.protocol.is_unix() {
            true => fabric.read_unix(self.id, buf, peeks),
            false => fabric.read(self.id, buf, peeks),
        })
    }

    fn recv(&self, limit: usize, peeks: bool) -> io::Result<(Vec<u8>, SockAddr)> {
        let (mut bytes, sender) = self.fabric.with(|fabric| match self.protocol.is_unix() {
            true => fabric.read_unix_datagram(self.id, peeks),
            false => {
                (fabric.read_datagram(self.id, peeks)).map(|(bytes, sender)| (bytes, sender.into()))
            }
        })?;
        bytes.truncate(limit);
        Ok((bytes, sender))
    }

    fn shutdown(&self, how: Shutdown) {
        self.fabric.with(|fabric| match self.protocol.is_unix() {
            true => fabric.shutdown_unix(self.id, how),
            false => fabric.shutdown_write(self.id),
        });
    }

    fn local_addr(&self) -> SockAddr {
        self.fabric.with(|fabric| {
            let socket = fabric.socket(self.id);
            match &socket.role {
                Role::Unix(unix) => unix.local.clone(),
                _ => socket.local.into(),
            }
        })
    }

    fn peer_addr(&self) -> io::Result<SockAddr> {
        let peer = self
            .fabric
            .with(|fabric| match &fabric.socket(self.id).role {
                Role::Stream(connection) => connection.peer_addr().map(SockAddr::from),
                Role::Datagram(mailbox) => {
                    (mailbox.peer.filter(|peer| peer.port() != 0)).map(SockAddr::from)
                }
                Role::Unix(unix) => unix.peer.as_ref().map(|(_, addr)| addr.clone()),
                Role::Unconnected | Role::Listener(_) | Role::Dead => None,
            });
        Ok(peer.ok_or(Errno::NOTCONN)?)
    }

    fn take_error(&self) -> Option<io::Error> {
        let error = self.fabric.with(|it| it.socket(self.id).error.take());
        error.map(io::Error::from)
    }

    fn settings(&self, access: &mut dyn FnMut(&mut Settings)) {
        self.fabric
            .with(|fabric| access(&mut fabric.socket(self.id).settings));
    }

    fn is_ready(&self, direction: Direction) -> bool {
        self.fabric
            .with(|fabric| fabric.is_ready(self.id, direction))
    }

    fn conditions(&self) -> Ready {
        self.fabric.with(|fabric| {
            let socket = fabric.socket(self.id);
            let ends = match &socket.role {
                Role::Stream(connection) => connection.ends(),
                Role::Unix(unix) => unix.ends(),
                _ => Ready::EMPTY,
            };
            ends | Ready::ERROR.only_if(socket.error.is_some())
        })
    }

    fn watch(&self, direction: Direction, waiter: Waiter, waker: Waker) {
        let _replaced = self
            .fabric
            .with(|it| it.watch(self.id, direction, waiter, waker));
    }

    fn unwatch(&self, direction: Direction, waiter: Waiter) {
        let _removed = self
            .fabric
            .with(|it| it.unwatch(self.id, direction, waiter));
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        let _socket = self
            .fabric
            .with(|fabric| fabric.close_unless_parked(self.id));
    }
}
