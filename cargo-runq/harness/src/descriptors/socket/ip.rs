//! TCP and UDP sockets, as descriptors over the simulated network.

use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::io::IoSlice;
use std::net::{Ipv4Addr, SocketAddr};
use std::rc::{Rc, Weak};
use std::time::Duration;

use libc::{AF_INET6, IPPROTO_IPV6, IPPROTO_TCP, IPV6_V6ONLY, SO_RCVBUF, SO_SNDBUF, SOL_SOCKET};
use runq_exec_core::io::Ready;
use runq_exec_core::seam::net::{Direction, Endpoint, Protocol, Settings};
use runq_exec_sim::run::Simulation;
use runq_exec_sim::world::{Notice, SocketHandle, SocketId, Stage};
use rustc_hash::{FxHashMap, FxHashSet};

use super::address::{family, read_ip, write_ip};
use super::ancillary::{Sending, describe};
use super::calls::Socket;
use super::options::Options;
use crate::descriptors::error::{Error, Result, fail, not_modelled, require};
use crate::descriptors::file::{
    ANY, ERROR, Events, File, HUNG_UP, Kind, Message, Outgoing, READ_CLOSED, READABLE, State,
    WRITABLE, only_if,
};

/// What a connection on Linux's loopback takes before its peer reads, with the default buffers.
const LOOPBACK_CAPACITY: usize = 2_500_000;
/// What a receiver takes of that, beyond the sender's own buffer.
const WINDOW: usize = 64 * 1024;
/// The parts of a write arrive within this time of each other.
const LONGEST_SPLIT: Duration = Duration::from_millis(1);
/// The most datagrams that one call may send by `UDP_SEGMENT`, and the most bytes.
const SEGMENTS: usize = 128;
const SEGMENTED_BYTES: usize = 65_507;
/// No more than this many unreached targets are remembered.
const MOST_UNREACHED: usize = 1024;

pub struct IpSockets {
    simulation: Rc<Simulation>,
    by_id: RefCell<FxHashMap<SocketId, Weak<IpSocket>>>,
    /// Those whose read or write the search has cut short in this step, with the event that is owed.
    lagging: RefCell<Vec<(SocketId, Events)>>,
    /// What the run has tried to reach in vain, with its port if it is on a simulated host.
    unreached: RefCell<Vec<(String, Option<u16>)>>,
    /// The ports that the run has bound at any time. No other server can be there.
    own_ports: RefCell<FxHashSet<u16>>,
}

pub struct IpSocket {
    state: State,
    options: Options,
    pub handle: SocketHandle,
    all: Rc<IpSockets>,
    /// Its stage and its ends, when its watchers last heard of it.
    told: Cell<(Stage, Events)>,
    /// When bytes last arrived, on the world's clock.
    arrival: Cell<Duration>,
    /// Linux tells of room to write only once there has been none.
    was_full: Cell<bool>,
    /// Whether `connect` has yet to give the outcome of its handshake.
    is_connecting: Cell<bool>,
    is_read_shut: Cell<bool>,
    is_write_shut: Cell<bool>,
}

impl IpSockets {
    pub fn new(simulation: Rc<Simulation>) -> Self {
        simulation.world.network.in_process.set(true);
        Self {
            simulation,
            by_id: RefCell::default(),
            lagging: RefCell::default(),
            unreached: RefCell::default(),
            own_ports: RefCell::default(),
        }
    }

    pub fn open(self: &Rc<Self>, options: Options) -> Rc<dyn File> {
        let protocol = match options.protocol {
            IPPROTO_TCP => Protocol::Tcp,
            _ => Protocol::Udp,
        };
        let network = &self.simulation.world.network;
        self.add(
            network.open_ip(protocol, options.family == AF_INET6),
            options,
        )
    }

    fn add(self: &Rc<Self>, handle: SocketHandle, options: Options) -> Rc<IpSocket> {
        let socket = Rc::new(IpSocket {
            state: State::default(),
            options,
            told: Cell::new((handle.stage(), 0)),
            handle,
            all: self.clone(),
            arrival: Cell::new(self.simulation.world.elapsed()),
            was_full: Cell::new(false),
            is_connecting: Cell::new(false),
            is_read_shut: Cell::new(false),
            is_write_shut: Cell::new(false),
        });
        socket.apply_options();
        (self.by_id.borrow_mut()).insert(socket.handle.id, Rc::downgrade(&socket));
        socket
    }

    /// False in the replay of a token from before descriptors were simulated.
    fn has_linuxs_limits(&self) -> bool {
        (self.simulation.rules.process).is_some_and(|it| it.has_descriptors)
    }

    fn find(&self, id: SocketId) -> Option<Rc<IpSocket>> {
        self.by_id.borrow().get(&id)?.upgrade()
    }

    pub fn hear_network(&self) {
        for notice in self.simulation.world.network.take_notices() {
            match notice {
                Notice::Event(id, direction) => _ = self.find(id).map(|it| it.hear(direction)),
                Notice::Bound(port) => _ = self.own_ports.borrow_mut().insert(port),
                Notice::Unreached(target, port) => self.note_unreached(target, port),
            }
        }
    }

    /// Ends what the search has held back of the reads and writes so far.
    pub fn end_lags(&self) {
        for (id, events) in self.lagging.take() {
            if let Some(socket) = self.find(id) {
                socket.handle.catch_up();
                socket.state.notify(events);
            }
        }
    }

    pub fn note_unreached(&self, target: String, port: Option<u16>) {
        let (mut known, target) = (self.unreached.borrow_mut(), (target, port));
        if known.len() < MOST_UNREACHED && !known.contains(&target) {
            known.push(target);
        }
    }

    /// The first name or address at which a real run might have found a server.
    pub fn first_unreached(&self) -> Option<String> {
        let is_foreign = |port| !self.own_ports.borrow().contains(&port);
        let targets = self.unreached.borrow();
        Some(
            targets
                .iter()
                .find(|it| it.1.is_none_or(is_foreign))?
                .0
                .clone(),
        )
    }
}

impl IpSocket {
    pub fn is_tcp(&self) -> bool {
        self.handle.protocol == Protocol::Tcp
    }

    fn local(&self) -> SocketAddr {
        (self.handle.local_addr().as_socket()).expect("it is an IP socket")
    }

    pub fn peer(&self) -> Option<SocketAddr> {
        self.handle.peer_addr().ok()?.as_socket()
    }

    fn apply_options(&self) {
        let options = &self.options;
        let mut settings = Settings {
            linger: options.linger(),
            nodelay: options.is_on(IPPROTO_TCP, libc::TCP_NODELAY),
            reuse_address: options.is_on(SOL_SOCKET, libc::SO_REUSEADDR),
            reuse_port: options.is_on(SOL_SOCKET, libc::SO_REUSEPORT),
            only_v6: options.is_on(IPPROTO_IPV6, IPV6_V6ONLY),
            ..Settings::default()
        };
        // Linux reports twice the size that was asked for.
        let [send, receive] = [SO_SNDBUF, SO_RCVBUF]
            .map(|name| options.given(SOL_SOCKET, name).map(|it| it as usize / 2));
        settings.recv_buffer = receive.unwrap_or(settings.recv_buffer);
        send.inspect(|size| settings.set_send_buffer(*size));
        if self.all.has_linuxs_limits() && self.local().ip().to_canonical().is_loopback() {
            let window = WINDOW.min(settings.recv_buffer);
            settings.send_buffer = send.map_or(LOOPBACK_CAPACITY, |it| 2 * it + window);
        }
        self.handle.settings(&mut |it| *it = settings);
        self.handle.set_patience(options.patience());
        self.handle.set_mailbox_capacity(options.buffer(SO_RCVBUF));
    }

    /// Fails with `error` for an IPv4 address, if the socket has `IPV6_V6ONLY`.
    fn read_address(&self, address: &[u8], error: c_int) -> Result<SocketAddr> {
        let (address, only_v6) = (
            read_ip(address)?,
            self.options.is_on(IPPROTO_IPV6, IPV6_V6ONLY),
        );
        require(!only_v6 || address.ip().to_canonical().is_ipv6(), error).and(Ok(address))
    }

    fn hear(&self, direction: Direction) {
        let ends = self.readiness() & (ERROR | HUNG_UP | READ_CLOSED);
        let now = (self.handle.stage(), ends);
        if direction == Direction::Read {
            self.arrival.set(self.all.simulation.world.elapsed());
        }
        match direction {
            _ if self.told.replace(now) != now && now.0 != Stage::Listening => {
                self.state.notify(ANY)
            }
            Direction::Read => self.state.notify(READABLE),
            Direction::Write if self.was_full.take() => self.state.notify(WRITABLE),
            Direction::Write => {}
        }
    }

    /// A call has moved less than it asked for. If it could have moved more, an event must follow.
    fn note_shortfall(&self, direction: Direction, events: Events) {
        if self.handle.is_ready(direction) {
            self.all.lagging.borrow_mut().push((self.handle.id, events));
        }
    }

    fn read_stream(&self, room: usize, peeks: bool) -> Result<Vec<u8>> {
        let stage = self.handle.stage();
        require(
            ![Stage::Unconnected, Stage::Listening].contains(&stage),
            libc::ENOTCONN,
        )?;
        let age = self.all.simulation.world.elapsed() - self.arrival.get();
        if age >= LONGEST_SPLIT && self.all.has_linuxs_limits() {
            self.handle.forbid_split();
        }
        let mut bytes = vec![0; room.min(self.handle.arrived())];
        let count = self.handle.read(&mut bytes, peeks).map_err(Error::from);
        if !peeks && count.as_ref().map_or(true, |it| *it < bytes.len()) {
            self.note_shortfall(Direction::Read, READABLE);
        }
        let has_ended = self.is_read_shut.get() && bytes.is_empty();
        bytes.truncate(match count {
            Err(Error::WOULD_BLOCK) if has_ended => 0,
            count => count?,
        });
        Ok(bytes)
    }

    fn write_stream(&self, message: &Outgoing<'_>) -> Result<usize> {
        let count = self.handle.send(&message.bytes, None);
        if count.as_ref().map_or(true, |it| *it < message.len()) {
            self.was_full.set(true);
            self.note_shortfall(Direction::Write, WRITABLE);
        }
        Ok(count?)
    }

    fn send_datagrams(&self, message: &Outgoing<'_>) -> Result<usize> {
        let to = (!message.address.is_empty())
            .then(|| self.read_address(&message.address, libc::ENETUNREACH));
        let to = to.transpose()?;
        let peer = to
            .or(self.peer())
            .ok_or(Error::Number(libc::EDESTADDRREQ))?;
        let ip = peer.ip().to_canonical();
        if ip.is_multicast() || ip == Ipv4Addr::BROADCAST {
            return not_modelled("multicast or broadcast");
        }
        require(!self.is_write_shut.get(), libc::EPIPE)?;
        let sending = Sending::new(&self.options, &message.controls, ip.is_ipv4())?;
        let usual = match self.local().ip().to_canonical() {
            own if !own.is_unspecified() => Some(own),
            _ if ip.is_ipv4() && ip.is_loopback() => Some(Ipv4Addr::LOCALHOST.into()),
            // A host has only one other address.
            _ => sending.source,
        };
        if sending.source.is_some() && sending.source != usual {
            return not_modelled("`IP_PKTINFO` to send from another address");
        }
        let (length, class) = (message.len(), sending.class);
        if !(1..length).contains(&sending.segment) {
            return Ok(self.handle.send_datagram(&message.bytes, to, class)?);
        }
        require(length <= SEGMENTED_BYTES, libc::EMSGSIZE)?;
        require(length <= sending.segment * SEGMENTS, libc::EINVAL)?;
        for (index, part) in message.copy(0, length).chunks(sending.segment).enumerate() {
            match self.handle.send_datagram(&[IoSlice::new(part)], to, class) {
                Err(error) if index == 0 => return Err(error.into()),
                // This is the refusal of an earlier part, which the next part brings again.
                Err(_) => _ = self.handle.send_datagram(&[IoSlice::new(part)], to, class),
                Ok(_) => {}
            }
        }
        Ok(length)
    }
}

impl File for IpSocket {
    fn kind(&self) -> Kind {
        match self.is_tcp() {
            true => Kind::StreamSocket,
            false => Kind::MessageSocket,
        }
    }

    fn state(&self) -> &State {
        &self.state
    }

    fn readiness(&self) -> Events {
        let (handle, conditions) = (&self.handle, self.handle.conditions());
        let has_error = conditions.contains(Ready::ERROR);
        let is_readable = handle.is_ready(Direction::Read);
        let is_writable = handle.is_ready(Direction::Write);
        let is_readable = match handle.stage() {
            Stage::Unconnected if self.is_tcp() => return WRITABLE | HUNG_UP,
            Stage::Unconnected => is_readable && (!has_error || handle.arrived() > 0),
            Stage::Listening => return only_if(is_readable, READABLE),
            Stage::Connecting => return 0,
            Stage::Open | Stage::Broken => is_readable,
        };
        self.was_full.update(|it| it || !is_writable);
        let is_read_closed = conditions.contains(Ready::READ_CLOSED) || self.is_read_shut.get();
        let is_closed = is_read_closed && self.is_write_shut.get();
        only_if(is_readable, READABLE)
            | only_if(is_writable, WRITABLE)
            | only_if(is_read_closed, READABLE | READ_CLOSED)
            | only_if(is_closed || handle.stage() == Stage::Broken, HUNG_UP)
            | only_if(has_error, ERROR)
    }

    fn receive(&self, room: usize, peeks: bool) -> Result<Message<Vec<u8>>> {
        if self.is_tcp() {
            return Ok(self.read_stream(room, peeks)?.into());
        }
        let datagram = self.handle.read_datagram(peeks)?;
        Ok(Message {
            address: write_ip(datagram.source),
            controls: describe(&self.options, &datagram),
            ..datagram.bytes.into()
        })
    }

    fn send(&self, message: &mut Outgoing<'_>) -> Result<usize> {
        match self.is_tcp() {
            false => self.send_datagrams(message),
            true if message.controls.is_empty() => self.write_stream(message),
            true => not_modelled("ancillary data on a TCP socket"),
        }
    }

    fn unread(&self) -> Result<usize> {
        require(!self.is_listening(), libc::EINVAL)?;
        self.handle.forbid_split();
        Ok(self.handle.arrived())
    }

    fn timeout(&self, awaited: Events) -> Option<Duration> {
        self.options.timeout(awaited)
    }

    /// The two ends of a connection have one. Any other socket may race for a port with any other.
    fn channel(&self) -> usize {
        let Some(peer) = self.peer().filter(|_| self.is_tcp()) else {
            return Rc::as_ptr(&self.all).addr();
        };
        let ports = [self.local().port(), peer.port()].map(usize::from);
        ports[0].min(ports[1]) << 16 | ports[0].max(ports[1])
    }
}

impl Socket for IpSocket {
    fn bind(&self, address: &[u8]) -> Result<()> {
        Ok(self
            .handle
            .bind(&self.read_address(address, libc::EINVAL)?.into())?)
    }

    fn listen(&self, most_waiting: usize) -> Result<()> {
        require(self.is_tcp(), libc::EOPNOTSUPP)?;
        match self.handle.stage() {
            Stage::Unconnected => self.handle.listen()?,
            stage => require(stage == Stage::Listening, libc::EINVAL)?,
        }
        if self.all.has_linuxs_limits() {
            self.handle.limit_backlog(most_waiting);
        }
        Ok(())
    }

    fn is_listening(&self) -> bool {
        self.handle.stage() == Stage::Listening
    }

    fn accept(&self) -> Result<(Rc<dyn File>, Vec<u8>)> {
        require(self.is_tcp(), libc::EOPNOTSUPP)?;
        let (handle, peer) = self.handle.accept_handle()?;
        Ok((self.all.add(handle, self.options.clone()), write_ip(peer)))
    }

    fn connect(&self, address: &[u8]) -> Result<()> {
        if family(address)? == libc::AF_UNSPEC {
            return not_modelled("`AF_UNSPEC` to disconnect a socket");
        }
        let stage = self.handle.stage();
        require(stage != Stage::Connecting, libc::EALREADY)?;
        if self.is_connecting.take() {
            return match self.take_error() {
                _ if stage == Stage::Open => Ok(()),
                0 => fail(libc::ECONNABORTED),
                error => fail(error),
            };
        }
        require(
            ![Stage::Open, Stage::Listening].contains(&stage),
            libc::EISCONN,
        )?;
        self.handle
            .connect(&self.read_address(address, libc::ENETUNREACH)?.into())?;
        self.apply_options();
        self.is_connecting.set(self.is_tcp());
        require(!self.is_tcp(), libc::EINPROGRESS)
    }

    fn shutdown(&self, reading: bool, writing: bool) -> Result<()> {
        let is_connected = self.peer().is_some();
        match self.handle.stage() {
            Stage::Connecting => return not_modelled("`shutdown` during a handshake"),
            Stage::Listening if reading => self.handle.stop_listening(),
            Stage::Listening => return Ok(()),
            // Linux shuts a UDP socket down even as it gives this error.
            _ if self.is_tcp() && !is_connected => return fail(libc::ENOTCONN),
            _ => {
                self.is_read_shut.update(|it| it || reading);
                self.is_write_shut.update(|it| it || writing);
                if writing {
                    self.handle.shutdown_write();
                }
            }
        }
        self.state.notify(ANY);
        require(is_connected || self.is_tcp(), libc::ENOTCONN)
    }

    fn local_address(&self) -> Vec<u8> {
        write_ip(self.local())
    }

    fn peer_address(&self) -> Result<Vec<u8>> {
        (self.peer().map(write_ip)).ok_or(Error::Number(libc::ENOTCONN))
    }

    fn take_error(&self) -> c_int {
        (self.handle.take_error()).map_or(0, |it| it.raw_os_error().unwrap_or(libc::EIO))
    }

    fn options(&self) -> &Options {
        &self.options
    }

    fn set_option(&self, level: c_int, name: c_int, value: &[u8]) -> Result<()> {
        let is_fixed = (level, name) == (IPPROTO_IPV6, IPV6_V6ONLY) && self.local().port() != 0;
        require(!is_fixed || self.options.family != AF_INET6, libc::EINVAL)?;
        self.options.set(level, name, value)?;
        self.apply_options();
        Ok(())
    }
}

impl Drop for IpSocket {
    fn drop(&mut self) {
        self.all.by_id.borrow_mut().remove(&self.handle.id);
    }
}
