//! TCP, as a program on Linux sees it.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, IoSlice, Read as _};
use std::mem::{replace, take};
use std::net::SocketAddr;
use std::time::Duration;

use rustix::io::Errno;

use super::link::{Body, Event, Packet, Segment, Ticket};
use super::ports::seen_from;
use super::{Fabric, Role, Socket, SocketId};
use crate::net::simulated::{Protocol, Settings};
use crate::reactor::Direction;
use crate::sim::model::Topic;
use crate::sim::world::choices::ask;
use crate::sim::world::hosts::HostId;
use crate::time::Instant;

/// When Linux gives up on a handshake, by default.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(127);
/// A read is split at one of this many places.
const SPLITS: usize = 12;

pub(crate) struct Connection {
    phase: Phase,
    peer_host: HostId,
    peer_addr: SocketAddr,
    inbox: VecDeque<u8>,
    /// Written, and not yet read by the peer.
    outstanding: usize,
    /// A write that is held back, to go with the next.
    cork: Vec<u8>,
    /// Set by a split read: the rest has not arrived when it is first asked for.
    lags: bool,
    /// The bytes of the inbox that a peek has shown. They have arrived, so no split falls in them.
    seen: usize,
    has_sent_end: bool,
    has_received_end: bool,
    /// When the latest packet arrives. None may overtake it.
    last_arrival: Option<Instant>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// With its timeout.
    Connecting(Ticket),
    /// With the peer's socket.
    Open(SocketId),
    Broken,
}

impl Connection {
    fn new(phase: Phase, peer_host: HostId, peer_addr: SocketAddr) -> Self {
        Self {
            phase,
            peer_host,
            peer_addr,
            inbox: VecDeque::new(),
            outstanding: 0,
            cork: Vec::new(),
            lags: false,
            seen: 0,
            has_sent_end: false,
            has_received_end: false,
            last_arrival: None,
        }
    }

    pub fn is_readable(&self) -> bool {
        !self.inbox.is_empty() || self.has_received_end || self.phase == Phase::Broken
    }

    /// How much a write may take. One that would fail does not wait.
    pub fn room(&self, settings: &Settings) -> usize {
        match self.phase {
            Phase::Connecting(_) => 0,
            Phase::Open(_) if !self.has_sent_end => {
                settings.send_buffer.max(1).saturating_sub(self.outstanding)
            }
            Phase::Open(_) | Phase::Broken => usize::MAX,
        }
    }

    pub fn peer_addr(&self) -> Option<SocketAddr> {
        let has_ended = self.has_sent_end && self.has_received_end;
        (matches!(self.phase, Phase::Open(_)) && !has_ended).then_some(self.peer_addr)
    }
}

impl Socket {
    fn connection(&mut self) -> Option<&mut Connection> {
        match &mut self.role {
            Role::Stream(connection) => Some(connection),
            _ => None,
        }
    }
}

impl Fabric {
    fn connection(&mut self, id: SocketId) -> Option<&mut Connection> {
        self.find(id)?.connection()
    }

    pub fn listen(&mut self, id: SocketId) -> io::Result<()> {
        self.bind_if_unbound(id)?;
        self.socket(id).role = Role::Listener(VecDeque::new());
        Ok(())
    }

    pub fn accept(&mut self, id: SocketId) -> io::Result<(SocketId, SocketAddr)> {
        let Role::Listener(waiting) = &mut self.socket(id).role else {
            return Err(Errno::INVAL.into());
        };
        let stream = waiting.pop_front().ok_or(ErrorKind::WouldBlock)?;
        let peer = self.connection(stream).ok_or(Errno::CONNABORTED)?.peer_addr;
        Ok((stream, peer))
    }

    pub fn connect_stream(&mut self, id: SocketId, peer: SocketAddr) -> io::Result<()> {
        let (to, source, destination) = self.path(id, peer)?;
        let timeout = self.clock.now() + CONNECT_TIMEOUT;
        let phase = Phase::Connecting(self.links.schedule(timeout, Event::ConnectTimeout(id)));
        let socket = self.socket(id);
        socket.local = seen_from(socket.local, source);
        let peer = seen_from(socket.local, destination);
        socket.role = Role::Stream(Connection::new(phase, to, peer));
        self.send_in_order(
            id,
            Body::Connect {
                source,
                destination,
            },
        );
        Ok(())
    }

    fn send_in_order(&mut self, id: SocketId, body: Body) {
        let socket = self.socket(id);
        let (from, Some(connection)) = (socket.host, socket.connection()) else {
            return;
        };
        let (to, floor) = (connection.peer_host, connection.last_arrival);
        let time = self.transit_time(from, to);
        let packet = Packet {
            from,
            to,
            sender: id,
            body,
        };
        let arrival = self.transmit(packet, time, floor);
        if let Some(connection) = self.connection(id) {
            connection.last_arrival = arrival;
        }
    }

    fn send_segment(&mut self, id: SocketId, segment: Segment) {
        if let Some(Phase::Open(peer)) = self.connection(id).map(|it| it.phase) {
            self.send_in_order(id, Body::Segment(peer, segment));
        }
    }

    pub fn write(&mut self, id: SocketId, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        let socket = self.socket(id);
        if let Some(error) = socket.error.take() {
            return Err(error.into());
        }
        let settings = socket.settings;
        let connection = socket.connection().ok_or(Errno::PIPE)?;
        if connection.has_sent_end || connection.phase == Phase::Broken {
            return Err(Errno::PIPE.into());
        }
        let wanted = bufs
            .iter()
            .fold(0, |sum, buf| buf.len().saturating_add(sum));
        let count = wanted.min(connection.room(&settings));
        if count == 0 {
            return if wanted == 0 {
                Ok(0)
            } else {
                Err(ErrorKind::WouldBlock.into())
            };
        }
        let full = connection.cork.len() + count;
        connection.cork.reserve(count);
        for buf in bufs {
            let taken = buf.len().min(full - connection.cork.len());
            connection.cork.extend_from_slice(&buf[..taken]);
        }
        connection.outstanding += count;
        let peer = connection.peer_addr;
        let detail = |_| format!("merge its {count}-byte write to {peer} with the next");
        match ask(Topic::Merge, 2, detail) {
            0 => self.uncork(id),
            _ => self.corked.push(id),
        }
        Ok(count)
    }

    fn uncork(&mut self, id: SocketId) {
        let held = self.connection(id).map(|it| take(&mut it.cork));
        if let Some(bytes) = held.filter(|bytes| !bytes.is_empty()) {
            self.send_segment(id, Segment::Data(bytes));
        }
    }

    pub fn uncork_all(&mut self) {
        for id in take(&mut self.corked) {
            self.uncork(id);
        }
    }

    pub fn read(&mut self, id: SocketId, buf: &mut [u8], peeks: bool) -> io::Result<usize> {
        let socket = self.socket(id);
        let Role::Stream(connection) = &mut socket.role else {
            return Err(Errno::CONNRESET.into());
        };
        if !connection.is_readable() || take(&mut connection.lags) {
            return Err(ErrorKind::WouldBlock.into());
        }
        if connection.inbox.is_empty() {
            let error = socket.error.take_if(|_| !connection.has_received_end);
            return error.map_or(Ok(0), |error| Err(error.into()));
        }
        let whole = buf.len().min(connection.inbox.len());
        let (seen, peer) = (connection.seen.min(whole), connection.peer_addr);
        let count = |answer| seen + split(whole - seen, answer);
        let count = count(ask(
            Topic::Split,
            (whole - seen).min(SPLITS + 1),
            |answer| {
                let count = count(answer);
                format!("split what {peer} sent, so that it reads {count} of {whole} bytes")
            },
        ));
        if peeks {
            connection.seen = connection.seen.max(count);
            let (front, back) = connection.inbox.as_slices();
            front.chain(back).read_exact(&mut buf[..count])?;
            return Ok(count);
        }
        connection.seen = connection.seen.saturating_sub(count);
        connection.lags = count < whole;
        connection.inbox.read_exact(&mut buf[..count])?;
        if let Phase::Open(peer) = connection.phase
            && let Some(sender) = self.connection(peer)
        {
            sender.outstanding -= count;
            self.wake(peer, Direction::Write);
        }
        Ok(count)
    }

    pub fn shutdown_write(&mut self, id: SocketId) {
        self.uncork(id);
        let first = |it: &mut Connection| !replace(&mut it.has_sent_end, true);
        if self.connection(id).is_some_and(first) {
            self.send_segment(id, Segment::End);
            self.wake(id, Direction::Write);
        }
    }

    /// Closing resets a connection that has bytes unread, or is not to linger.
    pub fn hang_up(&mut self, id: SocketId, aborts: bool) {
        self.uncork(id);
        // The OS takes a linger in whole seconds.
        let linger = self.socket(id).settings.linger;
        let aborts = aborts || linger.is_some_and(|linger| linger.as_secs() == 0);
        match self
            .connection(id)
            .map(|it| (it.phase, it.inbox.is_empty()))
        {
            Some((Phase::Connecting(timeout), _)) => self.links.cancel(Some(timeout)),
            Some((_, true)) if !aborts => self.shutdown_write(id),
            _ => self.send_segment(id, Segment::Reset),
        }
    }

    /// False if nothing listens there.
    pub fn receive_connect(
        &mut self,
        host: HostId,
        (peer_host, peer, source): (HostId, SocketId, SocketAddr),
        destination: SocketAddr,
    ) -> bool {
        let Some(listener) = self.ports.owner(host, Protocol::Tcp, destination) else {
            return false;
        };
        let &mut Socket {
            local,
            settings,
            role: Role::Listener(_),
            ..
        } = self.socket(listener)
        else {
            return false;
        };
        // A handshake that was held up, and has been given up, is not resent.
        if self
            .connection(peer)
            .is_none_or(|it| it.phase == Phase::Broken)
        {
            return true;
        }
        let connection = Connection::new(Phase::Open(peer), peer_host, seen_from(local, source));
        let stream = self.insert(
            host,
            seen_from(local, destination),
            Role::Stream(connection),
        );
        self.socket(stream).settings = settings;
        if let Role::Listener(waiting) = &mut self.socket(listener).role {
            waiting.push_back(stream);
        }
        self.wake(listener, Direction::Read);
        self.send_segment(stream, Segment::Accept);
        true
    }

    /// False if the socket is gone, or broken.
    pub fn receive_segment(&mut self, id: SocketId, sender: SocketId, segment: Segment) -> bool {
        let Some(connection) = self.connection(id).filter(|it| it.phase != Phase::Broken) else {
            return false;
        };
        match (segment, connection.phase) {
            (Segment::Accept, phase) => {
                connection.phase = Phase::Open(sender);
                if let Phase::Connecting(timeout) = phase {
                    self.links.cancel(Some(timeout));
                }
                self.wake(id, Direction::Write);
            }
            (Segment::Data(bytes), _) => {
                if connection.inbox.is_empty() {
                    connection.inbox = bytes.into();
                } else {
                    connection.inbox.extend(&bytes);
                }
                self.wake(id, Direction::Read);
            }
            (Segment::End, _) => {
                connection.has_received_end = true;
                self.wake(id, Direction::Read);
            }
            (Segment::Reset, Phase::Connecting(_)) => self.break_off(id, Errno::CONNREFUSED),
            (Segment::Reset, _) if connection.has_received_end => self.break_off(id, Errno::PIPE),
            (Segment::Reset, _) => self.break_off(id, Errno::CONNRESET),
        }
        true
    }

    pub fn time_out(&mut self, id: SocketId) {
        self.break_off(id, Errno::TIMEDOUT);
    }

    fn break_off(&mut self, id: SocketId, error: Errno) {
        let Some(connection) = self.connection(id) else {
            return;
        };
        if let Phase::Connecting(timeout) = replace(&mut connection.phase, Phase::Broken) {
            self.links.cancel(Some(timeout));
        }
        self.socket(id).error = Some(error);
        self.wake_both(id);
    }
}

/// Where split number `answer` cuts `whole` bytes: in a header, at the very end, or evenly between.
/// Number 0 leaves them whole.
fn split(whole: usize, answer: usize) -> usize {
    const IN_THE_HEADER: usize = 5;
    if answer == 0 {
        return whole;
    } else if answer <= IN_THE_HEADER || whole <= SPLITS + 1 {
        return answer;
    }
    let (span, places) = (whole - 1 - IN_THE_HEADER, SPLITS - IN_THE_HEADER);
    IN_THE_HEADER + span * (answer - IN_THE_HEADER) / places
}
