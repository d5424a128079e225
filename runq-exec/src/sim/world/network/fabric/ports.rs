//! Which socket has which address.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::ops::RangeInclusive;

use rustix::io::Errno;

use super::{Fabric, SocketId};
use crate::net::simulated::Protocol;
use crate::sim::world::hosts::HostId;

/// Linux's default range.
const EPHEMERAL: RangeInclusive<u16> = 32768..=60999;

#[derive(Default)]
pub(crate) struct Ports {
    bound: HashMap<(HostId, Protocol, u16), Vec<(IpAddr, SocketId)>>,
    /// Goes on rising, so that a port that has just been closed stays closed for a while.
    ephemeral_given: usize,
}

/// Whether a socket bound to `bound` gets what is sent to `ip`. `[::]` takes both families.
fn covers(bound: IpAddr, ip: IpAddr) -> bool {
    bound == ip || (bound.is_unspecified() && (bound.is_ipv6() || ip.is_ipv4()))
}

/// `addr` as a socket of the same family as `local` reports it.
pub(crate) fn seen_from(local: SocketAddr, addr: SocketAddr) -> SocketAddr {
    match addr.ip() {
        IpAddr::V4(ip) if local.is_ipv6() => (ip.to_ipv6_mapped(), addr.port()).into(),
        _ => addr,
    }
}

impl Ports {
    pub fn owner(&self, host: HostId, protocol: Protocol, addr: SocketAddr) -> Option<SocketId> {
        let owners = self.bound.get(&(host, protocol, addr.port()))?;
        let (_, id) = owners.iter().find(|(ip, _)| covers(*ip, addr.ip()))?;
        Some(*id)
    }

    fn free_port(&mut self, host: HostId, protocol: Protocol) -> Option<u16> {
        EPHEMERAL.into_iter().find_map(|_| {
            let port = EPHEMERAL.start() + (self.ephemeral_given % EPHEMERAL.len()) as u16;
            self.ephemeral_given += 1;
            (!self.bound.contains_key(&(host, protocol, port))).then_some(port)
        })
    }
}

impl Fabric {
    pub fn bind(&mut self, id: SocketId, addr: SocketAddr) -> io::Result<()> {
        let socket = self.socket(id);
        let (host, protocol, ip) = (socket.host, socket.protocol, addr.ip().to_canonical());
        if socket.local.is_ipv6() != addr.is_ipv6() {
            return Err(Errno::AFNOSUPPORT.into());
        } else if socket.local.port() != 0 {
            return Err(Errno::INVAL.into());
        } else if !(ip.is_unspecified() || ip.is_loopback() || ip == host.ip()) {
            return Err(Errno::ADDRNOTAVAIL.into());
        }
        let port = match addr.port() {
            0 => self
                .ports
                .free_port(host, protocol)
                .ok_or(Errno::ADDRINUSE)?,
            port => port,
        };
        let owners = self.ports.bound.entry((host, protocol, port)).or_default();
        let clashes = |&(other, _): &(IpAddr, SocketId)| covers(other, ip) || covers(ip, other);
        if owners.iter().any(clashes) {
            return Err(Errno::ADDRINUSE.into());
        }
        owners.push((ip, id));
        self.socket(id).local = SocketAddr::new(addr.ip(), port);
        Ok(())
    }

    pub fn bind_if_unbound(&mut self, id: SocketId) -> io::Result<()> {
        match self.socket(id).local {
            local if local.port() == 0 => self.bind(id, local),
            _ => Ok(()),
        }
    }

    pub fn unbind(&mut self, id: SocketId) {
        let socket = self.socket(id);
        let port = (socket.host, socket.protocol, socket.local.port());
        if let Some(owners) = self.ports.bound.get_mut(&port) {
            owners.retain(|(_, owner)| *owner != id);
            if owners.is_empty() {
                self.ports.bound.remove(&port);
            }
        }
    }

    /// The route from a socket to `to`: the host, and the source and destination as it sees them.
    pub fn path(
        &mut self,
        id: SocketId,
        to: SocketAddr,
    ) -> io::Result<(HostId, SocketAddr, SocketAddr)> {
        if self.socket(id).local.is_ipv4() && to.is_ipv6() {
            return Err(Errno::AFNOSUPPORT.into());
        }
        self.bind_if_unbound(id)?;
        let (from, local) = (self.socket(id).host, self.socket(id).local);
        let (host, to) = self.route(from, to)?;
        let source = match (local.ip().to_canonical(), to.ip()) {
            (own, _) if own.is_loopback() && host != from => return Err(Errno::INVAL.into()),
            (own, _) if !own.is_unspecified() => own,
            (_, IpAddr::V4(ip)) if ip.is_loopback() => Ipv4Addr::LOCALHOST.into(),
            (_, ip) if ip.is_loopback() => ip,
            _ => from.ip(),
        };
        Ok((host, SocketAddr::new(source, local.port()), to))
    }
}
