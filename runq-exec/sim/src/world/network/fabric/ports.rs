//! Which socket has which address.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::mem::take;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::ops::RangeInclusive;

use runq_exec_core::seam::net::Protocol;
use runq_exec_search::model::Topic;

use super::{Errno, Fabric, Notice, Role, Socket, SocketId};
use crate::world::network::choices::ask;
use crate::world::network::hosts::HostId;

/// Linux's default range.
const EPHEMERAL: RangeInclusive<u16> = 32768..=60999;
/// The simulation of a process hands these out, and then those below. They keep clear of the ports
/// of real servers that the test may be told of, and its tokens depend on them.
const ABOVE_EPHEMERAL: RangeInclusive<u16> = 61000..=65535;
const BELOW_EPHEMERAL: RangeInclusive<u16> = 10000..=32767;

#[derive(Default)]
pub(crate) struct Ports {
    bound: HashMap<(HostId, Protocol, u16), Vec<(IpAddr, SocketId)>>,
    /// The streams that have their listener's port, which they may outlive.
    accepted: HashMap<(HostId, u16), BTreeSet<SocketId>>,
    /// Goes on rising, so that a port that has just been closed stays closed for a while.
    ephemeral_given: usize,
    /// The ephemeral ports that were asked for by `bind` and have been closed, the latest last.
    freed: Vec<(HostId, Protocol, u16)>,
}

/// The search may hand out again any of this many ports, those that were freed last.
const REUSABLE: usize = 3;

/// Whether `socket`, which is bound to `bound`, gets what is sent to `ip`.
fn covers(socket: &Socket, bound: IpAddr, ip: IpAddr) -> bool {
    let takes_family = match bound {
        IpAddr::V4(_) => ip.is_ipv4(),
        IpAddr::V6(_) => ip.is_ipv6() || !socket.settings.only_v6,
    };
    bound == ip || (bound.is_unspecified() && takes_family)
}

/// `addr` as a socket of the same family as `local` reports it.
pub(crate) fn seen_from(local: SocketAddr, addr: SocketAddr) -> SocketAddr {
    match addr.ip() {
        IpAddr::V4(ip) if local.is_ipv6() => (ip.to_ipv6_mapped(), addr.port()).into(),
        _ => addr,
    }
}

impl Ports {
    fn next_ephemeral(&mut self, in_process: bool) -> u16 {
        let count = self.ephemeral_given;
        self.ephemeral_given += 1;
        let port = match in_process {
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

    fn is_free(&self, (host, protocol, port): (HostId, Protocol, u16)) -> bool {
        !self.bound.contains_key(&(host, protocol, port))
            && (protocol == Protocol::Udp || !self.accepted.contains_key(&(host, port)))
    }

    fn free_port(&mut self, host: HostId, protocol: Protocol, in_process: bool) -> Option<u16> {
        EPHEMERAL.into_iter().find_map(|_| {
            let port = self.next_ephemeral(in_process);
            self.is_free((host, protocol, port)).then_some(port)
        })
    }

    fn reuse_if_chosen(&self, host: HostId, protocol: Protocol) -> Option<u16> {
        let freed = self.freed.iter().rev();
        let freed = freed.filter(|&&it| (it.0, it.1) == (host, protocol) && self.is_free(it));
        let port = |answer: usize| Some(freed.clone().nth(answer.checked_sub(1)?)?.2);
        port(ask(Topic::ReusePort, 1 + freed.clone().count(), |answer| {
            let port = port(answer).unwrap_or_default();
            format!("give it port {port}, which another socket has just freed")
        }))
    }
}

impl Fabric {
    /// The listener or UDP socket that gets what `source` sends to `addr`. A connected socket comes
    /// first, then one that is bound to that very address, and then the latest. Those that share
    /// the port by `SO_REUSEPORT` each get some sources.
    pub fn receiver(
        &self,
        host: HostId,
        protocol: Protocol,
        source: SocketAddr,
        addr: SocketAddr,
    ) -> Option<SocketId> {
        let rank = |&(ip, id): &(IpAddr, SocketId)| {
            let socket = &self.sockets[id.key];
            let peer = match &socket.role {
                Role::Datagram(mailbox) => mailbox.peer,
                Role::Listener(_) => None,
                _ => return None,
            };
            // A peer with port 0 stands for every port at its address.
            let is_source = |it: SocketAddr| {
                it.ip().to_canonical() == source.ip() && [0, source.port()].contains(&it.port())
            };
            let takes_it = covers(socket, ip, addr.ip()) && peer.is_none_or(is_source);
            takes_it.then_some(((peer.is_some(), ip == addr.ip(), ip.is_ipv4()), id))
        };
        let all = self.ports.owners(host, protocol, addr.port()).iter();
        let (best, latest) = all.clone().filter_map(rank).max_by_key(|it| it.0)?;
        if !self.sockets[latest.key].settings.reuse_port {
            return Some(latest);
        }
        let mut group = all.filter_map(rank).filter(|it| it.0 == best);
        let place = usize::from(source.port()) % group.clone().count();
        group.nth(place).map(|it| it.1)
    }

    /// Whether `id`, at `ip`, and another socket may not have one port. They may if both have
    /// `SO_REUSEPORT`, or if both have `SO_REUSEADDR` and the other does not listen.
    fn clashes(&self, (ip, id): (IpAddr, SocketId), (other_ip, other): (IpAddr, SocketId)) -> bool {
        let (own, other) = (&self.sockets[id.key], &self.sockets[other.key]);
        let listens = matches!(other.role, Role::Listener(_));
        let shares = own.settings.reuse_port && other.settings.reuse_port
            || own.settings.reuse_address && other.settings.reuse_address && !listens;
        !shares && (covers(own, ip, other_ip) || covers(other, other_ip, ip))
    }

    fn is_in_use(&self, id: SocketId, ip: IpAddr, port: u16) -> bool {
        let socket = &self.sockets[id.key];
        let accepted = self.ports.accepted.get(&(socket.host, port));
        let accepted = accepted.filter(|_| socket.protocol == Protocol::Tcp);
        let open = accepted.into_iter().flatten().filter_map(|&other| {
            let stream = &self.sockets[other.key];
            let is_open = matches!(&stream.role, Role::Stream(it) if it.peer_addr().is_some());
            is_open.then(|| (stream.local.ip().to_canonical(), other))
        });
        let bound = self.ports.owners(socket.host, socket.protocol, port);
        bound
            .iter()
            .copied()
            .chain(open)
            .any(|other| self.clashes((ip, id), other))
    }

    /// Of the sockets that share an address, only one may listen.
    pub fn check_sole_listener(&self, id: SocketId) -> io::Result<()> {
        let own = (self.sockets[id.key].local.ip().to_canonical(), id);
        let listens = |it: SocketId| matches!(self.sockets[it.key].role, Role::Listener(_));
        let mut rivals = self.owners_of_port(id).iter();
        match rivals.any(|&other| listens(other.1) && self.clashes(own, other)) {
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

    pub fn bind(&mut self, id: SocketId, mut addr: SocketAddr) -> io::Result<()> {
        let socket = &self.sockets[id.key];
        let may_reuse = self.notices.is_some() && addr.port() == 0;
        if may_reuse && let Some(port) = self.ports.reuse_if_chosen(socket.host, socket.protocol) {
            addr.set_port(port);
        }
        self.take_port(id, addr)?;
        self.socket(id).frees_port = may_reuse;
        Ok(())
    }

    fn take_port(&mut self, id: SocketId, addr: SocketAddr) -> io::Result<()> {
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
                .free_port(host, protocol, self.notices.is_some())
                .ok_or(Errno(libc::EADDRINUSE))?,
            port => port,
        };
        if self.is_in_use(id, ip, port) {
            return Err(Errno(libc::EADDRINUSE).into());
        }
        let owners = self.ports.bound.entry((host, protocol, port)).or_default();
        owners.push((ip, id));
        self.notify(|| Notice::Bound(port));
        self.socket(id).local = SocketAddr::new(addr.ip(), port);
        Ok(())
    }

    pub fn bind_if_unbound(&mut self, id: SocketId) -> io::Result<()> {
        match self.socket(id).local {
            local if local.port() == 0 => self.take_port(id, local),
            _ => Ok(()),
        }
    }

    pub fn unbind(&mut self, id: SocketId) {
        let socket = self.socket(id);
        let port = (socket.host, socket.protocol, socket.local.port());
        if take(&mut socket.frees_port) {
            let freed = &mut self.ports.freed;
            freed.retain(|it| *it != port);
            freed.drain(..freed.len().saturating_sub(REUSABLE - 1));
            freed.push(port);
        }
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
