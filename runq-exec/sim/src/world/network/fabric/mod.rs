//! The state that all of a run's sockets share.

mod arranging;
mod flight;
mod link;
mod mishap;
mod ports;
mod tcp;
mod udp;
mod waking;

use std::collections::{BTreeSet, VecDeque};
use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Waker;
use std::time::Duration;

use runq_exec_core::seam::net::{Direction, Protocol, Settings, Waiters};
use runq_exec_core::seam::{lock_std, wake_all};
use runq_exec_core::time::ManualClock;
use slab::Slab;

pub(crate) use link::Pair;
pub use mishap::{Mishap, Patience};
pub use tcp::Stage;
pub use udp::Datagram;
pub(super) use udp::Mailbox;

use super::choices::refused;
use super::faults::Faults;
use super::hosts::{HostId, TEST_NAME};
use link::{Links, Silence};
use ports::Ports;
use tcp::Connection;

/// An error number of the OS's.
#[derive(Clone, Copy)]
pub(crate) struct Errno(pub i32);

impl From<Errno> for io::Error {
    fn from(error: Errno) -> Self {
        Self::from_raw_os_error(error.0)
    }
}

/// Names a socket, and no later one in its place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct SocketId {
    key: usize,
    serial: u64,
}

/// What the simulation of a process hears from the network.
pub enum Notice {
    /// The socket may have become ready.
    Event(SocketId, Direction),
    /// A socket has been given this port.
    Bound(u16),
    /// Nothing answers at this name or address. One of a simulated host comes with its port.
    Unreached(String, Option<u16>),
}

pub(crate) struct Socket {
    serial: u64,
    pub host: HostId,
    pub protocol: Protocol,
    /// Its port is zero until it is bound.
    pub local: SocketAddr,
    pub settings: Settings,
    pub role: Role,
    /// Given once, by the next call.
    pub error: Option<Errno>,
    /// For a listener, the most connections that may wait to be accepted.
    pub most_waiting: usize,
    /// Whether the search may hand its port out again, once it is closed.
    frees_port: bool,
    /// What has been arranged for its next packet.
    next_mishap: Option<Mishap>,
    patience: Patience,
    silence: Option<Silence>,
    waiters: [Waiters; 2],
}

pub(crate) enum Role {
    Unconnected,
    /// With the connections that have yet to be accepted.
    Listener(VecDeque<SocketId>),
    Stream(Box<Connection>),
    Datagram(Mailbox),
    /// Its host has crashed.
    Dead,
}

pub(crate) struct Fabric {
    pub clock: ManualClock,
    /// How late bytes in flight may be.
    pub jitter: Duration,
    pub faults: Faults,
    /// Of the hosts that are attached, by id, for reports.
    names: Vec<Arc<str>>,
    pub links: Links,
    pub ports: Ports,
    /// Present in the simulation of a process.
    pub notices: Option<Vec<Notice>>,
    /// The streams that may be holding a write back.
    pub corked: Vec<SocketId>,
    /// Sockets whose latest event left some readers waiting.
    crowded: BTreeSet<SocketId>,
    sockets: Slab<Socket>,
    /// Every socket, so that a crash need not look at those of other hosts.
    by_host: BTreeSet<(HostId, SocketId)>,
    serials: u64,
    /// Woken once the lock has been released.
    woken: Vec<Waker>,
}

pub(crate) struct LockedFabric(Mutex<Fabric>);

impl LockedFabric {
    pub fn new(clock: ManualClock, jitter: Duration, in_process: bool) -> Arc<Self> {
        let fabric = Fabric {
            clock,
            jitter,
            faults: Faults::new(),
            names: vec![TEST_NAME.into()],
            links: Links::default(),
            ports: Ports::default(),
            notices: in_process.then(Vec::new),
            corked: Vec::new(),
            crowded: BTreeSet::new(),
            sockets: Slab::new(),
            by_host: BTreeSet::new(),
            serials: 0,
            woken: Vec::new(),
        };
        Arc::new(Self(Mutex::new(fabric)))
    }

    pub fn with<T>(&self, change: impl FnOnce(&mut Fabric) -> T) -> T {
        let mut fabric = lock_std(&self.0);
        let result = change(&mut fabric);
        if fabric.woken.is_empty() {
            return result;
        }
        wake_outside(fabric);
        result
    }
}

/// Not generic, so that each use of the lock stays small.
fn wake_outside(mut fabric: MutexGuard<'_, Fabric>) {
    // One waker is the usual case, and leaves the buffer where it is.
    if fabric.woken.len() == 1 {
        let only = fabric.woken.pop();
        drop(fabric);
        return wake_all(only);
    }
    let all = std::mem::take(&mut fabric.woken);
    drop(fabric);
    wake_all(all);
}

impl Fabric {
    /// Gives links to the host with the next id.
    pub fn attach(&mut self, name: Arc<str>) {
        self.names.push(name);
    }

    /// Nothing answers at `target`. Give its `port` if it is on a simulated host.
    pub fn note_refusal(&mut self, target: &dyn Display, port: Option<u16>) {
        refused();
        self.note_unreached(target, port);
    }

    fn note_unreached(&mut self, target: &dyn Display, port: Option<u16>) {
        self.notify(|| Notice::Unreached(target.to_string(), port));
    }

    fn notify(&mut self, notice: impl FnOnce() -> Notice) {
        if let Some(notices) = &mut self.notices {
            notices.push(notice());
        }
    }

    pub fn name(&self, host: HostId) -> &str {
        &self.names[host.0 as usize]
    }

    /// The host that `to` leads to from `from`, and the address as that host sees it.
    pub fn route(&self, from: HostId, to: SocketAddr) -> io::Result<(HostId, SocketAddr)> {
        let (host, ip) = match to.ip().to_canonical() {
            IpAddr::V4(ip) if ip.is_unspecified() => (Some(from), Ipv4Addr::LOCALHOST.into()),
            IpAddr::V6(ip) if ip.is_unspecified() => (Some(from), Ipv6Addr::LOCALHOST.into()),
            ip if ip.is_loopback() => (Some(from), ip),
            IpAddr::V4(ip) => {
                let number = ip.to_bits().wrapping_sub(HostId::FIRST_IP);
                let exists = (number as usize) < self.names.len();
                (exists.then_some(HostId(number)), ip.into())
            }
            ip => (None, ip),
        };
        let host = host.ok_or_else(|| {
            let message = format!("no host of the simulation has the address {ip}");
            io::Error::new(ErrorKind::HostUnreachable, message)
        })?;
        Ok((host, SocketAddr::new(ip, to.port())))
    }

    pub fn insert(&mut self, host: HostId, local: SocketAddr, role: Role) -> SocketId {
        self.serials += 1;
        let key = self.sockets.insert(Socket {
            serial: self.serials,
            host,
            protocol: match role {
                Role::Datagram(_) => Protocol::Udp,
                _ => Protocol::Tcp,
            },
            local,
            settings: Settings::default(),
            role,
            error: None,
            most_waiting: usize::MAX,
            frees_port: false,
            next_mishap: None,
            patience: Patience::default(),
            silence: None,
            waiters: Default::default(),
        });
        let serial = self.serials;
        let id = SocketId { key, serial };
        self.by_host.insert((host, id));
        id
    }

    fn remove(&mut self, id: SocketId) -> Socket {
        let socket = self.sockets.remove(id.key);
        self.by_host.remove(&(socket.host, id));
        (self.links).cancel(socket.silence.as_ref().and_then(|it| it.timeout));
        socket
    }

    /// A socket that a packet names, which may have been closed.
    pub fn find(&mut self, id: SocketId) -> Option<&mut Socket> {
        self.sockets
            .get_mut(id.key)
            .filter(|it| it.serial == id.serial)
    }

    /// A socket that its owner names.
    pub fn socket(&mut self, id: SocketId) -> &mut Socket {
        &mut self.sockets[id.key]
    }

    pub fn is_ready(&mut self, id: SocketId, direction: Direction) -> bool {
        let socket = &self.sockets[id.key];
        socket.error.is_some()
            || match (&socket.role, direction) {
                (Role::Listener(waiting), _) => !waiting.is_empty(),
                (Role::Stream(stream), Direction::Read) => stream.is_readable(),
                (Role::Stream(stream), Direction::Write) => stream.room(&socket.settings) > 0,
                (Role::Datagram(mailbox), Direction::Read) => !mailbox.is_empty(),
                (Role::Datagram(_) | Role::Unconnected | Role::Dead, _) => true,
            }
    }

    /// Ends a socket's part in the network. `aborts` resets a stream that would otherwise end well.
    pub fn disconnect(&mut self, id: SocketId, aborts: bool) {
        self.unbind(id);
        if matches!(self.socket(id).role, Role::Stream(_)) {
            self.hang_up(id, aborts);
        }
        if let Role::Listener(waiting) = std::mem::replace(&mut self.socket(id).role, Role::Dead) {
            for stream in waiting {
                self.disconnect(stream, true);
                self.remove(stream);
            }
        }
    }

    /// Hands back the socket, whose wakers must be dropped outside the lock.
    pub fn close(&mut self, id: SocketId) -> Socket {
        self.disconnect(id, false);
        self.remove(id)
    }

    pub fn crash(&mut self, host: HostId) {
        let first = (host, SocketId { key: 0, serial: 0 });
        let own = self.by_host.range(first..).take_while(|it| it.0 == host);
        for (_, id) in own.copied().collect::<Vec<_>>() {
            if self.find(id).is_some() {
                self.disconnect(id, true);
                self.wake_both(id);
            }
        }
    }
}
