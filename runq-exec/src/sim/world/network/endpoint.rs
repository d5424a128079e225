//! A socket's owner's handle to it, through which `net` reaches the fabric.

use std::io::{self, IoSlice};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::task::Waker;

use rustix::io::Errno;

use super::fabric::{Mailbox, Role, Shared, SocketId};
use crate::net::simulated::{Endpoint, Protocol, Settings};
use crate::reactor::{Direction, Waiter};
use crate::sim::world::hosts::HostId;

struct Owned {
    fabric: Arc<Shared>,
    id: SocketId,
    protocol: Protocol,
}

pub(super) fn open(
    fabric: &Arc<Shared>,
    host: HostId,
    protocol: Protocol,
    is_ipv6: bool,
) -> Box<dyn Endpoint> {
    let anywhere: IpAddr = match is_ipv6 {
        true => Ipv6Addr::UNSPECIFIED.into(),
        false => Ipv4Addr::UNSPECIFIED.into(),
    };
    let role = match protocol {
        Protocol::Tcp => Role::Unconnected,
        Protocol::Udp => Role::Datagram(Mailbox::default()),
    };
    Box::new(Owned {
        id: fabric.with(|fabric| fabric.insert(host, (anywhere, 0).into(), role)),
        fabric: fabric.clone(),
        protocol,
    })
}

impl Endpoint for Owned {
    fn bind(&self, addr: SocketAddr) -> io::Result<()> {
        self.fabric.with(|fabric| fabric.bind(self.id, addr))
    }

    fn listen(&self) -> io::Result<()> {
        self.fabric.with(|fabric| fabric.listen(self.id))
    }

    fn accept(&self) -> io::Result<(Box<dyn Endpoint>, SocketAddr)> {
        let (id, peer) = self.fabric.with(|fabric| fabric.accept(self.id))?;
        let (fabric, protocol) = (self.fabric.clone(), self.protocol);
        Ok((
            Box::new(Self {
                fabric,
                id,
                protocol,
            }),
            peer,
        ))
    }

    fn connect(&self, peer: SocketAddr) -> io::Result<()> {
        self.fabric.with(|fabric| match self.protocol {
            Protocol::Tcp => fabric.connect_stream(self.id, peer),
            Protocol::Udp => fabric.connect_datagram(self.id, peer),
        })
    }

    fn send(&self, bufs: &[IoSlice<'_>], to: Option<SocketAddr>) -> io::Result<usize> {
        self.fabric.with(|fabric| match self.protocol {
            Protocol::Tcp => fabric.write(self.id, bufs),
            Protocol::Udp => fabric.send_datagram(self.id, bufs, to),
        })
    }

    fn read(&self, buf: &mut [u8], peeks: bool) -> io::Result<usize> {
        self.fabric.with(|fabric| fabric.read(self.id, buf, peeks))
    }

    fn recv(&self, buf: &mut [u8], peeks: bool) -> io::Result<(usize, SocketAddr)> {
        self.fabric
            .with(|fabric| fabric.read_datagram(self.id, buf, peeks))
    }

    fn shutdown_write(&self) {
        self.fabric.with(|fabric| fabric.shutdown_write(self.id));
    }

    fn local_addr(&self) -> SocketAddr {
        self.fabric.with(|fabric| fabric.socket(self.id).local)
    }

    fn peer_addr(&self) -> io::Result<SocketAddr> {
        let peer = self
            .fabric
            .with(|fabric| match &fabric.socket(self.id).role {
                Role::Stream(connection) => connection.peer_addr(),
                Role::Datagram(mailbox) => mailbox.peer.filter(|peer| peer.port() != 0),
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
        let _socket = self.fabric.with(|fabric| fabric.close(self.id));
    }
}
