//! Which socket has which address.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::ops::RangeInclusive;

use runq_exec_core::seam::net::Protocol;

use super::{Errno, Fabric, Role, SocketId};
use crate::world::network::hosts::HostId;

/// Linux's default range.
const EPHEMERAL: RangeInclusive<u16> = 32768..=60999;
/// Where sockets that the OS has bound join the simulation, its own ports keep clear of the OS's, so
/// that they neither depend on those nor clash with them. These come first, and then those below.
const ABOVE_EPHEMERAL: RangeInclusive<u16> = 61000..=65535;
const BELOW_EPHEMERAL: RangeInclusive<u16> = 10000..=32767;

#[derive(Default)]
pub(crate) struct Ports {
    bound: HashMap<(HostId, Protocol, u16), Vec<(IpAddr, SocketId)>>,
    /// The streams that have their listener's port, which they may outlive.
    accepted: HashMap<(HostId, u16), BTreeSet<SocketId>>,
    /// Goes on rising, so that a port that has just been closed stays closed for a while.
    ephemeral_given: usize,
    avoids_os: bool,
}

/// Whether a socket bound to `bound` gets what is sent to `ip`. `[::]` takes both families.
fn covers(bound: IpAddr, ip: IpAddr) -> bool {
    bound == ip || (bound.is_unspecified() && (bound.is_ipv6() || ip.is_ipv4()))
}

fn overlap(one: IpAddr, other: IpAddr) -> bool {
    covers(one, other) || covers(other, one)
}

/// `addr` as a socket of the same family as `local` reports it.
pub(crate) fn seen_from(local: SocketAddr, addr: SocketAddr) -> SocketAddr {
    match addr.ip() {
        IpAddr::V4(ip) if local.is_ipv6() => (ip.to_ipv6_mapped(), addr.port()).into(),
        _ => addr,
    }
}

impl Ports {
    pub fn new(avoids_os: bool) -> Self {
        Self {
            avoids_os,
            ..Self::default()
        }
    }

    fn next_ephemeral(&mut self) -> u16 {
        let count = self.ephemeral_given;
        self.ephemeral_given += 1;
        let port = match self.avoids_os {
            true => {
                let index = count % (ABOVE_EPHEMERAL.len() + BELOW_EPHEMERAL.len());
                ABOVE_EPHEMERAL.chain(BELOW_EPHEMERAL).nth(index)
            }
            false => EPHEMERAL.clone().nth(count % EPHEMERAL.len()),
        };
        port.expect("the index is within the ranges")
    }

    fn owners(&self, host: HostId, protocol: Protocol, port: u16) -> &[(IpAddr, SocketId)] {
        self.bound.get(&(host, protocol, port)).map_or(&[], |it| it)
    }

    fn free_port(&mut self, host: HostId, protocol: Protocol) -> Option<u16> {
        EPHEMERAL.into_iter().find_map(|_| {
            let port = self.next_ephemeral();
            let is_taken = self.bound.contains_key(&(host, protocol, port))
                || (protocol == Protocol::Tcp && self.accepted.contains_key(&(host, port)));
            (!is_taken).then_some(port)
        })
    }
}

impl Fabric {
    /// The listener or UDP socket that gets what is sent to `addr`.
    pub fn receiver(&self, host: HostId, protocol: Protocol, addr: SocketAddr) -> Option<SocketId> {
        let mut owners = self.ports.owners(host, protocol, addr.port()).iter();
        let (_, id) = owners.find(|&&(ip, id)| covers(ip, addr.ip()) && self.receives(id))?;
        Some(*id)
    }

    fn receives(&self, id: SocketId) -> bool {
        matches!(
            self.sockets[id.key].role,
            Role::Listener(_) | Role::Datagram(_)
        )
    }

    /// Two sockets may have one address if both have `SO_REUSEADDR`, and the first does not listen.
    fn is_in_use(&self, id: SocketId, ip: IpAddr, port: u16) -> bool {
        let socket = &self.sockets[id.key];
        let clashes = |(other_ip, other): (IpAddr, SocketId)| {
            let both_reuse =
                socket.settings.reuse_address && self.sockets[other.key].settings.reuse_address;
            overlap(ip, other_ip) && (!both_reuse || self.receives(other))
        };
        let accepted = self.ports.accepted.get(&(socket.host, port));
        let accepted = accepted.filter(|_| socket.protocol == Protocol::Tcp);
        let open = accepted.into_iter().flatten().filter_map(|&other| {
            let stream = &self.sockets[other.key];
            let is_open = matches!(&stream.role, Role::Stream(it) if it.peer_addr().is_some());
            is_open.then(|| (stream.local.ip().to_canonical(), other))
        });
        let bound = self.ports.owners(socket.host, socket.protocol, port);
        bound.iter().copied().chain(open).any(clashes)
    }

    /// Of the sockets that share an address, only one may listen.
    pub fn check_sole_listener(&self, id: SocketId) -> io::Result<()> {
        let local = self.sockets[id.key].local;
        let rivals = self.owners_of_port(id).iter();
        let mut rivals = rivals.filter(|(ip, _)| overlap(*ip, local.ip().to_canonical()));
        match rivals.any(|&(_, other)| self.receives(other)) {
            true => Err(Errno(libc::EADDRINUSE).into()),
            false => Ok(()),
        }
    }

    fn owners_of_port(&self, id: SocketId) -> &[(IpAddr, SocketId)] {
        let socket = &self.sockets[id.key];
        self.ports
            .owners(socket.host, socket.protocol, socket.local.port())
    }

    /// Records that a new stream has its listener's port.
    pub fn share_port(&mut self, id: SocketId) {
        let socket = self.socket(id);
        let port = (socket.host, socket.local.port());
        self.ports.accepted.entry(port).or_default().insert(id);
    }

    /// Of the addresses in another family than the socket's, only IPv4 over UDP can be reached.
    fn check_family(&self, id: SocketId, addr: SocketAddr, allows_ipv4: bool) -> io::Result<()> {
        match (self.sockets[id.key].local, addr) {
            (SocketAddr::V4(_), SocketAddr::V6(_)) => Err(Errno(libc::EAFNOSUPPORT).into()),
            (SocketAddr::V6(_), SocketAddr::V4(_)) if !allows_ipv4 => {
                Err(Errno(libc::EINVAL).into())
            }
            _ => Ok(()),
        }
    }

    pub fn bind(&mut self, id: SocketId, addr: SocketAddr) -> io::Result<()> {
        self.check_family(id, addr, false)?;
        let socket = self.socket(id);
        let (host, protocol, ip) = (socket.host, socket.protocol, addr.ip().to_canonical());
        if socket.local.port() != 0 {
            return Err(Errno(libc::EINVAL).into());
        } else if !(ip.is_unspecified() || ip.is_loopback() || ip == host.ip()) {
            self.note_unreached(&addr, None);
            return Err(Errno(libc::EADDRNOTAVAIL).into());
        }
        let port = match addr.port() {
            0 => self
                .ports
                .free_port(host, protocol)
                .ok_or(Errno(libc::EADDRINUSE))?,
            port => port,
        };
        if self.is_in_use(id, ip, port) {
            return Err(Errno(libc::EADDRINUSE).into());
        }
        let owners = self.ports.bound.entry((host, protocol, port)).or_default();
        owners.push((ip, id));
        // Only the run of a whole process asks what it has not reached.
        if self.ports.avoids_os {
            self.note_bound(port);
        }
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
        if let Some(streams) = self.ports.accepted.get_mut(&(port.0, port.2))
            && streams.remove(&id)
            && streams.is_empty()
        {
            self.ports.accepted.remove(&(port.0, port.2));
        }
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
        self.check_family(id, to, self.sockets[id.key].protocol == Protocol::Udp)?;
        self.bind_if_unbound(id)?;
        // An IPv6 socket reaches both families only if it is bound to no address in particular.
        let bound = self.owners_of_port(id).iter().find(|(_, it)| *it == id);
        match (bound.map(|&(ip, _)| ip), to.ip().to_canonical()) {
            (Some(IpAddr::V6(own)), IpAddr::V4(_)) if !own.is_unspecified() => {
                return Err(Errno(libc::ENETUNREACH).into());
            }
            (Some(IpAddr::V4(_)), IpAddr::V6(_)) => return Err(Errno(libc::EAFNOSUPPORT).into()),
            _ => {}
        }
        let (from, local) = (self.socket(id).host, self.socket(id).local);
        let (host, to) = (self.route(from, to)).inspect_err(|_| self.note_unreached(&to, None))?;
        let source = match (local.ip().to_canonical(), to.ip()) {
            (own, _) if own.is_loopback() && host != from => return Err(Errno(libc::EINVAL).into()),
            (own, _) if !own.is_unspecified() => own,
            (_, IpAddr::V4(ip)) if ip.is_loopback() => Ipv4Addr::LOCALHOST.into(),
            (_, ip) if ip.is_loopback() => ip,
            _ => from.ip(),
        };
        Ok((host, SocketAddr::new(source, local.port()), to))
    }
}
