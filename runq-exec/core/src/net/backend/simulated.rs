//! The seam through which a simulation supplies the network.

use std::cell::RefCell;
use std::io::{self, ErrorKind, IoSlice};
use std::net::{IpAddr, Shutdown};
use std::rc::{Rc, Weak};
use std::task::Waker;
use std::time::Duration;

use socket2::{Domain, SockAddr, Socket, Type};

use crate::reactor::{Direction, Ready, Waiter};
use crate::sync::per_thread;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Protocol {
    Tcp,
    Udp,
    UnixStream,
    UnixDatagram,
}

impl Protocol {
    pub fn of(domain: Domain, kind: Type) -> io::Result<Self> {
        match (domain, kind) {
            (Domain::IPV4 | Domain::IPV6, Type::STREAM) => Ok(Self::Tcp),
            (Domain::IPV4 | Domain::IPV6, Type::DGRAM) => Ok(Self::Udp),
            (Domain::UNIX, Type::STREAM) => Ok(Self::UnixStream),
            (Domain::UNIX, Type::DGRAM) => Ok(Self::UnixDatagram),
            _ => Err(not_simulated("a socket that is not TCP, UDP or Unix")),
        }
    }

    pub fn is_unix(self) -> bool {
        matches!(self, Self::UnixStream | Self::UnixDatagram)
    }

    pub fn kind(self) -> Type {
        match self {
            Self::Tcp | Self::UnixStream => Type::STREAM,
            Self::Udp | Self::UnixDatagram => Type::DGRAM,
        }
    }
}

/// A real socket that a simulation has not taken over, and the reason.
pub type Declined = (Socket, io::Error);

pub trait Network {
    /// A socket on the calling task's host.
    fn open(&self, protocol: Protocol, is_ipv6: bool) -> io::Result<Box<dyn Endpoint>>;

    /// Two Unix sockets that are connected to each other.
    fn pair(&self, protocol: Protocol) -> io::Result<[Box<dyn Endpoint>; 2]>;

    /// A simulated socket in the state of a real one. `is_connection` says what the caller expects.
    fn adopt(&self, socket: Socket, is_connection: bool) -> Result<Box<dyn Endpoint>, Declined>;

    /// The address of `name`, and whether the lookup is to be pending once before it gives that.
    fn look_up(&self, name: &str) -> (io::Result<IpAddr>, bool);

    /// Hears that the program has asked for something that the simulation lacks. True if the
    /// simulation will tell the user what to do about it.
    fn report_unsimulated(&self, _what: &str) -> bool {
        false
    }
}

/// A simulated socket. Its calls are the OS's nonblocking ones.
pub trait Endpoint: Send + Sync {
    /// A real descriptor that keeps the socket's options, if the simulation has one to lend.
    fn descriptor(&self) -> Option<io::Result<&Socket>> {
        None
    }
    /// Gives up such a descriptor, which [`Network::adopt`] takes back.
    fn into_descriptor(self: Box<Self>) -> io::Result<Socket> {
        Err(not_simulated("`into_std`"))
    }
    fn bind(&self, addr: &SockAddr) -> io::Result<()>;
    fn listen(&self) -> io::Result<()>;
    fn accept(&self) -> io::Result<(Box<dyn Endpoint>, SockAddr)>;
    /// A stream is writable once its handshake has ended, and then has any error to take.
    fn connect(&self, peer: &SockAddr) -> io::Result<()>;
    fn send(&self, bufs: &[IoSlice<'_>], to: Option<&SockAddr>) -> io::Result<usize>;
    /// For a stream.
    fn read(&self, buf: &mut [u8], peeks: bool) -> io::Result<usize>;
    /// Gives a datagram and its sender.
    fn recv(&self, peeks: bool) -> io::Result<(Vec<u8>, SockAddr)>;
    /// TCP shuts down only for writing.
    fn shutdown(&self, how: Shutdown);
    fn local_addr(&self) -> SockAddr;
    fn peer_addr(&self) -> io::Result<SockAddr>;
    fn take_error(&self) -> Option<io::Error>;
    /// They include any change that was made through the descriptor.
    fn settings(&self, access: &mut dyn FnMut(&mut Settings));
    fn is_ready(&self, direction: Direction) -> bool;
    /// The ends and the error that the OS would report.
    fn conditions(&self) -> Ready;
    /// Wakes `waker` when the socket is ready, which may be now. It replaces the waiter's last,
    /// and `None` removes that.
    fn watch(&self, direction: Direction, waiter: Waiter, waker: Option<Waker>);
}

/// The options that a simulated socket keeps. `keepalive` and `ttl` change nothing.
#[derive(Clone, Copy)]
pub struct Settings {
    pub linger: Option<Duration>,
    /// The bytes that a stream may have written and its peer not read.
    pub send_buffer: usize,
    /// The bytes that Linux's send buffer is sure to have room for.
    pub least_send_buffer: usize,
    pub recv_buffer: usize,
    pub nodelay: bool,
    pub keepalive: bool,
    pub reuse_address: bool,
    pub ttl: u32,
}

impl Settings {
    pub fn set_send_buffer(&mut self, size: usize) {
        // Linux cuts a request down to `net.core.wmem_max`, whose default this is.
        const LARGEST: usize = 212_992;
        (self.send_buffer, self.least_send_buffer) = (size, size.clamp(1, LARGEST));
    }

    /// The OS keeps whole seconds.
    pub fn set_linger(&mut self, linger: Option<Duration>) {
        self.linger = linger.map(|linger| Duration::from_secs(linger.as_secs()));
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            linger: None,
            send_buffer: 256 * 1024,
            // The default of `net.ipv4.tcp_wmem`, from which the buffer grows.
            least_send_buffer: 16 * 1024,
            recv_buffer: 256 * 1024,
            nodelay: false,
            keepalive: false,
            reuse_address: false,
            ttl: 64,
        }
    }
}

per_thread! {
    static NETWORK: RefCell<Option<Weak<dyn Network>>> = RefCell::new(None);
}

/// Replaces the thread's network, and returns the one before.
pub fn install(network: Option<Weak<dyn Network>>) -> Option<Weak<dyn Network>> {
    NETWORK.with(|installed| installed.replace(network))
}

pub fn network() -> Option<Rc<dyn Network>> {
    NETWORK.with(|installed| installed.borrow().as_ref()?.upgrade())
}

pub fn not_simulated(what: &str) -> io::Error {
    let mut message = format!("{what} is not simulated");
    if !network().is_some_and(|network| network.report_unsimulated(what)) {
        message += "; `#[runq_exec::test(real)]` runs a test on real sockets";
    }
    io::Error::new(ErrorKind::Unsupported, message)
}
