//! The seam through which a simulation supplies the network.

use std::cell::RefCell;
use std::io::{self, ErrorKind, IoSlice};
use std::net::{IpAddr, Shutdown};
use std::rc::{Rc, Weak};
use std::task::Waker;
use std::time::Duration;

use socket2::{SockAddr, Type};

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

/// The inode of a real socket, which its duplicates share.
pub type Inode = u64;

pub trait Network {
    /// A socket on the calling task's host.
    fn open(&self, protocol: Protocol, is_ipv6: bool) -> Box<dyn Endpoint>;

    /// Two Unix sockets that are connected to each other.
    fn pair(&self, protocol: Protocol) -> [Box<dyn Endpoint>; 2];

    /// Takes back the socket that was [parked](Endpoint::park) with this shadow.
    fn unpark(&self, shadow: Inode) -> Option<Box<dyn Endpoint>>;

    /// Whether the answer is not there yet when a lookup is first polled.
    fn is_lookup_late(&self, name: &str) -> bool;

    fn resolve(&self, name: &str) -> io::Result<IpAddr>;

    /// Whether the simulation has the process to itself. Only then are there shadows and Unix
    /// sockets.
    fn is_whole_process(&self) -> bool;

    /// The program has asked for something that the simulation lacks.
    fn note_unsimulated(&self, what: &str);
}

/// A simulated socket. Its calls are the OS's nonblocking ones.
pub trait Endpoint: Send + Sync {
    fn protocol(&self) -> Protocol;
    /// Whether it may have a real, idle descriptor as its shadow.
    fn has_shadow(&self) -> bool;
    /// Keeps the socket open when this handle is dropped, for as long as `shadow` is.
    fn park(&self, shadow: Inode);
    fn bind(&self, addr: &SockAddr) -> io::Result<()>;
    /// Like `bind`, for an address that its shadow has been bound to already.
    fn take_address(&self, addr: &SockAddr) -> io::Result<()>;
    fn listen(&self) -> io::Result<()>;
    fn accept(&self) -> io::Result<(Box<dyn Endpoint>, SockAddr)>;
    /// A stream is writable once its handshake has ended, and then has any error to take.
    fn connect(&self, peer: &SockAddr) -> io::Result<()>;
    fn send(&self, bufs: &[IoSlice<'_>], to: Option<&SockAddr>) -> io::Result<usize>;
    /// For a stream.
    fn read(&self, buf: &mut [u8], peeks: bool) -> io::Result<usize>;
    /// Gives the first `limit` bytes of a datagram, and its sender.
    fn recv(&self, limit: usize, peeks: bool) -> io::Result<(Vec<u8>, SockAddr)>;
    /// TCP shuts down only for writing.
    fn shutdown(&self, how: Shutdown);
    fn local_addr(&self) -> SockAddr;
    fn peer_addr(&self) -> io::Result<SockAddr>;
    fn take_error(&self) -> Option<io::Error>;
    fn settings(&self, access: &mut dyn FnMut(&mut Settings));
    fn is_ready(&self, direction: Direction) -> bool;
    /// The ends and the error that the OS would report.
    fn conditions(&self) -> Ready;
    /// Wakes `waker` when the socket is ready, which may be now. It replaces the waiter's last.
    fn watch(&self, direction: Direction, waiter: Waiter, waker: Waker);
    fn unwatch(&self, direction: Direction, waiter: Waiter);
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

pub(in crate::net) fn network() -> Option<Rc<dyn Network>> {
    NETWORK.with(|installed| installed.borrow().as_ref()?.upgrade())
}

pub(in crate::net) fn whole_process_network() -> Option<Rc<dyn Network>> {
    network().filter(|network| network.is_whole_process())
}

pub fn not_simulated(what: &str) -> io::Error {
    if let Some(network) = whole_process_network() {
        network.note_unsimulated(what);
        return io::Error::new(ErrorKind::Unsupported, format!("{what} is not simulated"));
    }
    let message =
        format!("{what} is not simulated; `#[runq_exec::test(real)]` runs a test on real sockets");
    io::Error::new(ErrorKind::Unsupported, message)
}
