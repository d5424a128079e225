//! The seam through which a simulation supplies the network.

use std::cell::RefCell;
use std::io::{self, ErrorKind, IoSlice};
use std::net::IpAddr;
use std::rc::{Rc, Weak};
use std::task::Waker;
use std::time::Duration;

use socket2::SockAddr;

use crate::reactor::{Direction, Ready, Waiter};
use crate::sync::per_thread;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Protocol {
    Tcp,
    Udp,
}

pub trait Network {
    /// False if the simulation answers the OS's calls instead, so that sockets make those as usual.
    fn supplies_sockets(&self) -> bool;

    /// A socket on the calling task's host.
    fn open(&self, protocol: Protocol, is_ipv6: bool) -> Box<dyn Endpoint>;

    /// The address of `name`, and whether the lookup is to be pending once before it gives that.
    fn look_up(&self, name: &str) -> (io::Result<IpAddr>, bool);
}

/// A simulated socket. Its calls are the OS's nonblocking ones.
pub trait Endpoint: Send + Sync {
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
    fn shutdown_write(&self);
    fn local_addr(&self) -> SockAddr;
    fn peer_addr(&self) -> io::Result<SockAddr>;
    fn take_error(&self) -> Option<io::Error>;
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
    pub reuse_port: bool,
    pub only_v6: bool,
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
            reuse_port: false,
            only_v6: false,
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

pub(crate) fn network() -> Option<Rc<dyn Network>> {
    NETWORK.with(|installed| installed.borrow().as_ref()?.upgrade())
}

/// The thread's network, if sockets come from there.
pub(super) fn sockets() -> Option<Rc<dyn Network>> {
    network().filter(|it| it.supplies_sockets())
}

pub fn not_simulated(what: &str) -> io::Error {
    let advice = "`#[runq_exec::test(real)]` runs a test on real sockets";
    let message = format!("{what} is not simulated; {advice}");
    io::Error::new(ErrorKind::Unsupported, message)
}
