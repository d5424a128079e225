//! Unix sockets, as a program on Linux sees them.
//!
//! What is sent is with its receiver at once, and whole. A path leads to a socket through a real
//! file, so that it can be tested for, moved and removed.

use std::collections::VecDeque;
use std::fs;
use std::io::{self, ErrorKind, IoSlice, Read as _};
use std::mem::{replace, take};
use std::net::{Ipv4Addr, Shutdown};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixDatagram;

use runq_exec_core::io::Ready;
use runq_exec_core::seam::net::{Direction, Protocol, ReadyExt};
use runq_exec_search::model::Topic;
use socket2::SockAddr;

use crate::world::network::choices::ask;
use crate::world::network::fabric::{Errno, Fabric, Role, SocketId};
use crate::world::network::hosts::HostId;

/// The longest datagram that Linux's default send buffer allows.
const MAX_DATAGRAM: usize = 212_960;
/// The datagrams that may wait at a socket: `net.unix.max_dgram_qlen`, as systemd sets it.
const MAX_QUEUED: usize = 512;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Name {
    File { device: u64, inode: u64 },
    Abstract(Vec<u8>),
}

impl Name {
    fn of(addr: &SockAddr) -> io::Result<Self> {
        if let Some(name) = addr.as_abstract_namespace() {
            return Ok(Self::Abstract(name.into()));
        }
        let file = fs::metadata(addr.as_pathname().ok_or(Errno(libc::EINVAL))?)?;
        let (device, inode) = (file.dev(), file.ino());
        Ok(Self::File { device, inode })
    }
}

pub(crate) struct UnixSocket {
    pub local: SockAddr,
    /// It may have been closed since.
    pub peer: Option<(SocketId, SockAddr)>,
    /// For a listener, the connections that have yet to be accepted.
    backlog: Option<VecDeque<SocketId>>,
    /// What a stream has been sent.
    bytes: VecDeque<u8>,
    datagrams: VecDeque<(Vec<u8>, SockAddr)>,
    /// The senders that have found its queue of datagrams full.
    blocked: Vec<SocketId>,
    /// The socket whose queue its latest datagram found full.
    blocker: Option<SocketId>,
    is_read_closed: bool,
    is_write_closed: bool,
}

fn unnamed() -> SockAddr {
    SockAddr::unix("").expect("the empty path is not too long")
}

impl UnixSocket {
    fn is_readable(&self) -> bool {
        let has_connection = self.backlog.as_ref().is_some_and(|it| !it.is_empty());
        has_connection
            || self.is_read_closed
            || !self.bytes.is_empty()
            || !self.datagrams.is_empty()
    }

    /// The directions that epoll would report as closed.
    pub fn ends(&self) -> Ready {
        Ready::READ_CLOSED.only_if(self.is_read_closed)
            | Ready::WRITE_CLOSED.only_if(self.is_read_closed && self.is_write_closed)
    }

    fn peer_id(&self) -> Option<SocketId> {
        self.peer.as_ref().map(|(id, _)| *id)
    }

    /// Whether it takes no more datagrams from a sender whose buffer has this size.
    fn is_full(&self, send_buffer: usize) -> bool {
        let sizes = self.datagrams.iter().map(|(bytes, _)| bytes.len());
        self.datagrams.len() >= MAX_QUEUED || sizes.sum::<usize>() >= send_buffer
    }
}

impl Fabric {
    pub fn insert_unix(&mut self, host: HostId, protocol: Protocol) -> SocketId {
        let unix = UnixSocket {
            local: unnamed(),
            peer: None,
            backlog: None,
            bytes: VecDeque::new(),
            datagrams: VecDeque::new(),
            blocked: Vec::new(),
            blocker: None,
            is_read_closed: false,
            is_write_closed: false,
        };
        let id = self.insert(
            host,
            (Ipv4Addr::UNSPECIFIED, 0).into(),
            Role::Unix(unix.into()),
        );
        self.socket(id).protocol = protocol;
        id
    }

    pub fn pair_unix(&mut self, host: HostId, protocol: Protocol) -> [SocketId; 2] {
        let [one, other] = [(); 2].map(|()| self.insert_unix(host, protocol));
        for (id, peer) in [(one, other), (other, one)] {
            if let Ok(unix) = self.unix(id) {
                unix.peer = Some((peer, unnamed()));
            }
        }
        [one, other]
    }

    /// Fails if the socket has been closed, or its host has crashed.
    fn unix(&mut self, id: SocketId) -> Result<&mut UnixSocket, Errno> {
        match self.find(id).map(|socket| &mut socket.role) {
            Some(Role::Unix(unix)) => Ok(unix),
            _ => Err(Errno(libc::ECONNRESET)),
        }
    }

    pub fn unix_ref(&self, id: SocketId) -> Option<&UnixSocket> {
        let socket = self.sockets.get(id.key)?;
        match &socket.role {
            Role::Unix(unix) if socket.serial == id.serial => Some(unix),
            _ => None,
        }
    }

    pub fn bind_unix(&mut self, id: SocketId, addr: &SockAddr) -> io::Result<()> {
        if !self.unix(id)?.local.is_unnamed() {
            return Err(Errno(libc::EINVAL).into());
        }
        if let Some(path) = addr.as_pathname() {
            // This makes the file, or fails as the real call would.
            UnixDatagram::bind(path)?;
        } else if self.process.unix_names.contains_key(&Name::of(addr)?) {
            return Err(Errno(libc::EADDRINUSE).into());
        }
        self.name_unix(id, addr)
    }

    /// Any file that `addr` names must exist.
    pub fn name_unix(&mut self, id: SocketId, addr: &SockAddr) -> io::Result<()> {
        self.process.unix_names.insert(Name::of(addr)?, id);
        self.unix(id)?.local = addr.clone();
        Ok(())
    }

    /// The socket at `addr`, which must be of the same protocol as `id`, and listen if it can.
    fn look_up(&mut self, id: SocketId, addr: &SockAddr) -> io::Result<SocketId> {
        let protocol = self.socket(id).protocol;
        if let Some(&found) = self.process.unix_names.get(&Name::of(addr)?) {
            if self.socket(found).protocol != protocol {
                return Err(Errno(libc::EPROTOTYPE).into());
            } else if protocol == Protocol::UnixDatagram || self.unix(found)?.backlog.is_some() {
                return Ok(found);
            }
        }
        let name = addr.as_abstract_namespace().unwrap_or_default();
        match addr.as_pathname() {
            Some(path) => self.note_refusal(&path.display(), None),
            None => self.note_refusal(&format!("@{}", name.escape_ascii()), None),
        }
        Err(Errno(libc::ECONNREFUSED).into())
    }

    pub fn listen_unix(&mut self, id: SocketId) -> io::Result<()> {
        let unix = self.unix(id)?;
        if unix.local.is_unnamed() {
            return Err(Errno(libc::EINVAL).into());
        }
        unix.backlog.get_or_insert_default();
        Ok(())
    }

    pub fn accept_unix(&mut self, id: SocketId) -> io::Result<(SocketId, SockAddr)> {
        let backlog = self.unix(id)?.backlog.as_mut().ok_or(Errno(libc::EINVAL))?;
        let stream = backlog.pop_front().ok_or(ErrorKind::WouldBlock)?;
        let (_, peer) = self
            .unix(stream)?
            .peer
            .clone()
            .ok_or(Errno(libc::ECONNABORTED))?;
        Ok((stream, peer))
    }

    pub fn connect_unix_stream(&mut self, id: SocketId, addr: &SockAddr) -> io::Result<()> {
        let listener = self.look_up(id, addr)?;
        let (near, far) = (
            self.unix(id)?.local.clone(),
            self.unix(listener)?.local.clone(),
        );
        let host = self.socket(listener).host;
        let stream = self.insert_unix(host, Protocol::UnixStream);
        self.unix(id)?.peer = Some((stream, far.clone()));
        let accepted = self.unix(stream)?;
        (accepted.local, accepted.peer) = (far, Some((id, near)));
        self.unix(listener)?
            .backlog
            .get_or_insert_default()
            .push_back(stream);
        self.wake(listener, Direction::Read);
        Ok(())
    }

    pub fn connect_unix_datagram(&mut self, id: SocketId, addr: &SockAddr) -> io::Result<()> {
        let peer = self.look_up(id, addr)?;
        let receiver = self.unix(peer)?;
        if receiver.peer_id().is_some_and(|it| it != id) {
            return Err(Errno(libc::EPERM).into());
        }
        let addr = receiver.local.clone();
        let unix = self.unix(id)?;
        (unix.peer, unix.blocker) = (Some((peer, addr)), None);
        self.wake(id, Direction::Write);
        Ok(())
    }

    pub fn is_unix_ready(&self, id: SocketId, direction: Direction) -> bool {
        match direction {
            Direction::Read => self.unix_ref(id).is_some_and(UnixSocket::is_readable),
            Direction::Write => self.is_unix_writable(id),
        }
    }

    /// A write that would fail does not wait. A datagram waits only where one has had to.
    fn is_unix_writable(&self, id: SocketId) -> bool {
        let send_buffer = self.sockets[id.key].settings.send_buffer;
        let Some(unix) = self.unix_ref(id).filter(|it| !it.is_write_closed) else {
            return true;
        };
        let other = |id: Option<SocketId>| self.unix_ref(id?);
        other(unix.peer_id()).is_none_or(|peer| peer.bytes.len() < send_buffer)
            && other(unix.blocker).is_none_or(|it| !it.is_full(send_buffer))
    }

    pub fn write_unix(&mut self, id: SocketId, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        let send_buffer = self.socket(id).settings.send_buffer;
        let unix = self
            .unix(id)
            .ok()
            .filter(|it| !it.is_write_closed)
            .ok_or(Errno(libc::EPIPE))?;
        let peer = unix.peer_id().ok_or(Errno(libc::ENOTCONN))?;
        let inbox = &mut self.unix(peer)?.bytes;
        let before = inbox.len();
        for buf in bufs {
            inbox.extend(&buf[..buf.len().min(send_buffer.saturating_sub(inbox.len()))]);
        }
        let count = inbox.len() - before;
        if count == 0 {
            let is_empty = bufs.iter().all(|buf| buf.is_empty());
            return is_empty.then_some(0).ok_or(ErrorKind::WouldBlock.into());
        }
        // The bytes are there to be read, but a reader may be slow to wake.
        let detail = |_| format!("merge its {count}-byte write to a Unix socket with the next");
        match ask(Topic::Merge, 2, detail) {
            0 => self.wake(peer, Direction::Read),
            _ => self.corked.push(peer),
        }
        Ok(count)
    }

    pub fn read_unix(&mut self, id: SocketId, buf: &mut [u8], peeks: bool) -> io::Result<usize> {
        let unix = self.unix(id)?;
        if unix.bytes.is_empty() {
            if !unix.is_read_closed {
                return Err(ErrorKind::WouldBlock.into());
            }
            return self
                .socket(id)
                .error
                .take()
                .map_or(Ok(0), |error| Err(error.into()));
        }
        let count = buf.len().min(unix.bytes.len());
        let (front, back) = unix.bytes.as_slices();
        front.chain(back).read_exact(&mut buf[..count])?;
        if !peeks {
            unix.bytes.drain(..count);
            let peer = unix.peer_id();
            self.wake_writers(peer);
        }
        Ok(count)
    }

    pub fn send_unix_datagram(
        &mut self,
        id: SocketId,
        bufs: &[IoSlice<'_>],
        to: Option<&SockAddr>,
    ) -> io::Result<usize> {
        let send_buffer = self.socket(id).settings.send_buffer;
        let unix = self.unix(id)?;
        let (sender, peer) = (unix.local.clone(), unix.peer_id());
        let bytes: Vec<u8> = bufs.iter().flat_map(|buf| buf.iter().copied()).collect();
        unix.blocker = None;
        if bytes.len() > MAX_DATAGRAM {
            return Err(Errno(libc::EMSGSIZE).into());
        } else if unix.is_write_closed {
            return Err(Errno(libc::EPIPE).into());
        }
        let target = match to {
            Some(addr) => self.look_up(id, addr)?,
            None => peer.ok_or(Errno(libc::ENOTCONN))?,
        };
        let Ok(receiver) = self.unix(target) else {
            self.unix(id)?.peer = None;
            return Err(Errno(libc::ECONNREFUSED).into());
        };
        if receiver.peer_id().is_some_and(|it| it != id) {
            return Err(Errno(libc::EPERM).into());
        } else if receiver.is_read_closed {
            return Err(Errno(libc::EPIPE).into());
        } else if receiver.is_full(send_buffer) {
            receiver.blocked.push(id);
            self.unix(id)?.blocker = Some(target);
            return Err(ErrorKind::WouldBlock.into());
        }
        let len = bytes.len();
        receiver.datagrams.push_back((bytes, sender));
        self.wake(target, Direction::Read);
        Ok(len)
    }

    pub fn read_unix_datagram(
        &mut self,
        id: SocketId,
        peeks: bool,
    ) -> io::Result<(Vec<u8>, SockAddr)> {
        let unix = self.unix(id)?;
        let first = match peeks {
            true => unix.datagrams.front().cloned(),
            false => unix.datagrams.pop_front(),
        };
        let end = || unix.is_read_closed.then(|| (Vec::new(), unnamed()));
        let datagram = first.or_else(end).ok_or(ErrorKind::WouldBlock)?;
        // One that is still too full for a sender must wake that sender again later.
        let blocked = take(&mut unix.blocked);
        let (freed, still_blocked) = (blocked.into_iter())
            .partition(|&it| self.unix_ref(it).is_none() || self.is_unix_writable(it));
        self.unix(id)?.blocked = still_blocked;
        self.wake_writers::<Vec<_>>(freed);
        Ok(datagram)
    }

    fn wake_writers<I: IntoIterator<Item = SocketId>>(&mut self, writers: I) {
        for id in writers {
            if self.find(id).is_some() {
                self.wake(id, Direction::Write);
            }
        }
    }

    pub fn shutdown_unix(&mut self, id: SocketId, how: Shutdown) {
        let (reading, writing) = (how != Shutdown::Write, how != Shutdown::Read);
        let is_stream = self.socket(id).protocol == Protocol::UnixStream;
        let peer = self.unix_ref(id).and_then(UnixSocket::peer_id);
        self.close_directions(id, reading, writing);
        if let Some(peer) = peer.filter(|_| is_stream) {
            self.close_directions(peer, writing, reading);
        }
    }

    fn close_directions(&mut self, id: SocketId, reading: bool, writing: bool) {
        if let Ok(unix) = self.unix(id) {
            unix.is_read_closed |= reading;
            unix.is_write_closed |= writing;
            self.wake_both(id);
        }
    }

    /// Closing resets a connection that has bytes unread, or was never accepted.
    pub fn hang_up_unix(&mut self, id: SocketId, resets: bool) {
        let socket = self.socket(id);
        let is_stream = socket.protocol == Protocol::UnixStream;
        let Role::Unix(unix) = replace(&mut socket.role, Role::Dead) else {
            return;
        };
        self.process.unix_names.retain(|_, owner| *owner != id);
        if let Some(peer) = unix
            .peer_id()
            .filter(|&peer| is_stream && self.unix_ref(peer).is_some())
        {
            if resets || !unix.bytes.is_empty() {
                self.socket(peer).error = Some(Errno(libc::ECONNRESET));
            }
            self.close_directions(peer, true, true);
        }
        for stream in unix.backlog.into_iter().flatten() {
            self.hang_up_unix(stream, true);
            self.remove(stream);
        }
        self.wake_writers(unix.blocked);
    }
}
