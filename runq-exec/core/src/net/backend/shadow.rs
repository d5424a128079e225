//! The real, idle descriptor that stands for a simulated socket where other crates need one.
//!
//! No bytes pass through a shadow. It keeps the socket's options, and those that the simulation
//! heeds are copied from it.

use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use socket2::{Domain, SockAddr, Socket, Type};

use super::platform;
use super::simulated::{Endpoint, Inode, Network, Protocol, Settings, not_simulated};

pub(super) const REAL_CONNECTION: &str = "a connection that was made through the OS";

/// It is opened when it is first needed.
#[derive(Default)]
pub(super) struct Shadow {
    socket: OnceLock<Socket>,
    /// Whether its options may have changed since they were last copied.
    was_lent: AtomicBool,
}

impl From<Socket> for Shadow {
    fn from(socket: Socket) -> Self {
        // This fails only on a descriptor that every later call fails on too.
        let _ = socket.set_nonblocking(true);
        Self {
            socket: socket.into(),
            was_lent: true.into(),
        }
    }
}

impl Shadow {
    pub fn lend(&self, endpoint: &dyn Endpoint) -> io::Result<&Socket> {
        self.was_lent.store(true, Relaxed);
        match self.socket.get() {
            Some(socket) => Ok(socket),
            None => open(endpoint).map(|socket| self.socket.get_or_init(|| socket)),
        }
    }

    pub fn take(&mut self, endpoint: &dyn Endpoint) -> io::Result<Socket> {
        self.pass_on_options(endpoint);
        self.socket.take().map_or_else(|| open(endpoint), Ok)
    }

    #[inline]
    pub fn pass_on_changes(&self, endpoint: &dyn Endpoint) {
        if self.was_lent.load(Relaxed) {
            self.pass_on_options(endpoint);
        }
    }

    pub fn pass_on_options(&self, endpoint: &dyn Endpoint) {
        if let Some(socket) = self.socket.get() {
            self.was_lent.store(false, Relaxed);
            copy_options(socket, endpoint);
        }
    }

    pub fn may_share_port(&self) -> bool {
        let is_set = |option: io::Result<bool>| option.unwrap_or(false);
        (self.socket.get()).is_some_and(|it| is_set(it.reuse_port()) || is_set(it.only_v6()))
    }
}

pub(super) fn inode(socket: &Socket) -> io::Result<Inode> {
    Ok(rustix::fs::fstat(socket)?.st_ino as Inode)
}

pub(super) fn protocol(domain: Domain, kind: Type) -> io::Result<Protocol> {
    match (domain, kind) {
        (Domain::IPV4 | Domain::IPV6, Type::STREAM) => Ok(Protocol::Tcp),
        (Domain::IPV4 | Domain::IPV6, Type::DGRAM) => Ok(Protocol::Udp),
        (Domain::UNIX, Type::STREAM) => Ok(Protocol::UnixStream),
        (Domain::UNIX, Type::DGRAM) => Ok(Protocol::UnixDatagram),
        _ => Err(not_simulated("a socket that is not TCP, UDP or Unix")),
    }
}

/// The simulated socket that `socket` is the shadow of, or a new one in its state.
pub(super) fn endpoint_like(
    network: &dyn Network,
    socket: &Socket,
) -> io::Result<Box<dyn Endpoint>> {
    if let Some(parked) = network.unpark(inode(socket)?) {
        return Ok(parked);
    }
    let (local, peer) = (socket.local_addr()?, socket.peer_addr().ok());
    let protocol = protocol(local.domain(), socket.r#type()?)?;
    // The peer of a UDP socket is only an address.
    if peer.is_some() && protocol != Protocol::Udp {
        return Err(not_simulated(REAL_CONNECTION));
    }
    let endpoint = network.open(protocol, local.is_ipv6());
    copy_options(socket, &*endpoint);
    let refused = |error| not_simulated(&format!("an address that the OS has granted ({error})"));
    if is_bound(&local) {
        endpoint.take_address(&local).map_err(refused)?;
    }
    if platform::is_listener(socket)? {
        endpoint.listen().map_err(refused)?;
    }
    if let Some(peer) = peer {
        endpoint.connect(&peer).map_err(refused)?;
    }
    Ok(endpoint)
}

fn is_bound(local: &SockAddr) -> bool {
    (local.as_socket()).map_or_else(|| !local.is_unnamed(), |addr| addr.port() != 0)
}

/// A new socket, with the options that `endpoint` may have inherited from its listener.
fn open(endpoint: &dyn Endpoint) -> io::Result<Socket> {
    let protocol = endpoint.protocol();
    let socket = match protocol {
        // As one of a pair, it gives this process's credentials as its peer's.
        Protocol::UnixStream => Socket::pair(Domain::UNIX, Type::STREAM, None)?.0,
        _ => platform::open(endpoint.local_addr().domain(), protocol.kind())?,
    };
    socket.set_nonblocking(true)?;
    let (plain, mut settings) = (Settings::default(), Settings::default());
    endpoint.settings(&mut |current| settings = *current);
    if protocol == Protocol::Tcp {
        socket.set_tcp_nodelay(settings.nodelay)?;
        socket.set_keepalive(settings.keepalive)?;
        socket.set_reuse_address(settings.reuse_address)?;
        socket.set_linger(settings.linger)?;
    }
    if settings.send_buffer != plain.send_buffer {
        socket.set_send_buffer_size(settings.send_buffer)?;
    }
    if settings.recv_buffer != plain.recv_buffer {
        socket.set_recv_buffer_size(settings.recv_buffer)?;
    }
    Ok(socket)
}

/// An option that the socket's protocol lacks is left as it is.
fn copy_options(socket: &Socket, endpoint: &dyn Endpoint) {
    let (own, usual) = (buffer_sizes(socket), usual_buffer_sizes(endpoint));
    // Linux reports twice the size that was asked for.
    let [send_buffer, recv_buffer] = [0, 1].map(|index| {
        let own = own[index]?;
        (own != usual[index]?).then_some(own / 2)
    });
    endpoint.settings(&mut |settings| {
        settings.linger = socket.linger().unwrap_or(settings.linger);
        settings.nodelay = socket.tcp_nodelay().unwrap_or(settings.nodelay);
        settings.keepalive = socket.keepalive().unwrap_or(settings.keepalive);
        settings.reuse_address = socket.reuse_address().unwrap_or(settings.reuse_address);
        settings.recv_buffer = recv_buffer.unwrap_or(settings.recv_buffer);
        if let Some(size) = send_buffer {
            settings.set_send_buffer(size);
        }
    });
}

/// For sending and for receiving.
type BufferSizes = [Option<usize>; 2];

fn buffer_sizes(socket: &Socket) -> BufferSizes {
    [
        socket.send_buffer_size().ok(),
        socket.recv_buffer_size().ok(),
    ]
}

/// What a new socket of the same protocol has.
fn usual_buffer_sizes(endpoint: &dyn Endpoint) -> BufferSizes {
    static SIZES: [OnceLock<BufferSizes>; 4] = [const { OnceLock::new() }; 4];
    let protocol = endpoint.protocol();
    *SIZES[protocol as usize].get_or_init(|| {
        let fresh = platform::open(endpoint.local_addr().domain(), protocol.kind());
        fresh.map_or([None; 2], |fresh| buffer_sizes(&fresh))
    })
}
