//! The seam through which a simulation supplies the network.

use std::cell::RefCell;
use std::future::poll_fn;
use std::io::{self, ErrorKind, IoSlice};
use std::net::{IpAddr, SocketAddr};
use std::ops::Deref;
use std::rc::{Rc, Weak};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use crate::reactor::{Direction, Waiter};
use crate::runq::{WaitNote, budget, note_wait};
use crate::sync::per_thread;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Protocol {
    Tcp,
    Udp,
}

pub(crate) trait Network {
    /// A socket on the calling task's host.
    fn open(&self, protocol: Protocol, is_ipv6: bool) -> Box<dyn Endpoint>;

    fn resolve(&self, name: &str) -> io::Result<IpAddr>;
}

/// A simulated socket. Its calls are the OS's nonblocking ones.
pub(crate) trait Endpoint: Send + Sync {
    fn bind(&self, addr: SocketAddr) -> io::Result<()>;
    fn listen(&self) -> io::Result<()>;
    fn accept(&self) -> io::Result<(Box<dyn Endpoint>, SocketAddr)>;
    /// A stream is writable once its handshake has ended, and then has any error to take.
    fn connect(&self, peer: SocketAddr) -> io::Result<()>;
    fn send(&self, bufs: &[IoSlice<'_>], to: Option<SocketAddr>) -> io::Result<usize>;
    /// For a stream.
    fn read(&self, buf: &mut [u8], peeks: bool) -> io::Result<usize>;
    /// For datagrams.
    fn recv(&self, buf: &mut [u8], peeks: bool) -> io::Result<(usize, SocketAddr)>;
    fn shutdown_write(&self);
    fn local_addr(&self) -> SocketAddr;
    fn peer_addr(&self) -> io::Result<SocketAddr>;
    fn take_error(&self) -> Option<io::Error>;
    fn settings(&self, access: &mut dyn FnMut(&mut Settings));
    fn is_ready(&self, direction: Direction) -> bool;
    /// Wakes `waker` when the socket is ready, which may be now. It replaces the waiter's last.
    fn watch(&self, direction: Direction, waiter: Waiter, waker: Waker);
    fn unwatch(&self, direction: Direction, waiter: Waiter);
}

/// Orders the calls that wait, on every socket.
static CALLS: AtomicU64 = AtomicU64::new(0);

/// Takes a call's waker off its socket when the call ends or is dropped.
struct Waiting<'a> {
    socket: &'a dyn Endpoint,
    direction: Direction,
    waiter: Option<Waiter>,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if let Some(waiter) = self.waiter {
            self.socket.unwatch(self.direction, waiter);
        }
    }
}

/// The options that a simulated socket keeps. `keepalive` and `ttl` change nothing.
#[derive(Clone, Copy)]
pub(crate) struct Settings {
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
pub(crate) fn install(network: Option<Weak<dyn Network>>) -> Option<Weak<dyn Network>> {
    NETWORK.with(|installed| installed.replace(network))
}

pub(super) fn network() -> Option<Rc<dyn Network>> {
    NETWORK.with(|installed| installed.borrow().as_ref()?.upgrade())
}

pub(crate) fn not_simulated(what: &str) -> io::Error {
    let message =
        format!("{what} is not simulated; `#[runq_exec::test(real)]` runs a test on real sockets");
    io::Error::new(ErrorKind::Unsupported, message)
}

/// Fails in a simulation, where `what` would reach the OS.
pub(in crate::net) fn require_os(what: &str) -> io::Result<()> {
    network().map_or(Ok(()), |_| Err(not_simulated(what)))
}

/// Waits on an [`Endpoint`] as a `Source` does on a descriptor.
pub(in crate::net) struct SimulatedSocket {
    endpoint: Box<dyn Endpoint>,
    /// For each direction, whether the latest call of a `poll_` method was pending.
    is_pending: [AtomicBool; 2],
}

impl Deref for SimulatedSocket {
    type Target = dyn Endpoint;

    fn deref(&self) -> &Self::Target {
        &*self.endpoint
    }
}

impl SimulatedSocket {
    pub(super) fn new(endpoint: Box<dyn Endpoint>) -> Self {
        let is_pending = Default::default();
        Self {
            endpoint,
            is_pending,
        }
    }

    pub fn poll_io<R>(
        &self,
        direction: Direction,
        cx: &mut Context<'_>,
        operation: impl FnOnce(&dyn Endpoint) -> io::Result<R>,
    ) -> Poll<io::Result<R>> {
        let is_pending = &self.is_pending[direction as usize];
        if !is_pending.load(Relaxed) {
            self.begin(direction, cx);
        }
        let poll = self.poll_as(|| Waiter::Poll, direction, cx, operation);
        is_pending.store(poll.is_pending(), Relaxed);
        poll
    }

    /// An operation that could end at once may yet pend, for want of budget.
    fn begin(&self, direction: Direction, cx: &Context<'_>) {
        if self.is_ready(direction) {
            budget::may_run_out(cx);
        }
    }

    fn poll_as<R>(
        &self,
        waiter: impl FnOnce() -> Waiter,
        direction: Direction,
        cx: &mut Context<'_>,
        operation: impl FnOnce(&dyn Endpoint) -> io::Result<R>,
    ) -> Poll<io::Result<R>> {
        ready!(budget::spend(cx));
        match operation(&**self) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                self.watch(direction, waiter(), cx.waker().clone());
                note_wait(WaitNote::SimulatedSocket {
                    writing: direction == Direction::Write,
                });
                Poll::Pending
            }
            result => Poll::Ready(result),
        }
    }

    pub async fn io<R>(
        &self,
        direction: Direction,
        mut operation: impl FnMut(&dyn Endpoint) -> io::Result<R>,
    ) -> io::Result<R> {
        let mut waiting = Waiting {
            socket: &**self,
            direction,
            waiter: None,
        };
        let mut is_first = true;
        poll_fn(|cx| {
            if std::mem::take(&mut is_first) {
                self.begin(direction, cx);
            }
            let waiter = || {
                *waiting
                    .waiter
                    .get_or_insert_with(|| Waiter::next_call(&CALLS))
            };
            self.poll_as(waiter, direction, cx, &mut operation)
        })
        .await
    }

    pub async fn ready(&self, direction: Direction) -> io::Result<()> {
        let check = |socket: &dyn Endpoint| match socket.is_ready(direction) {
            true => Ok(()),
            false => Err(ErrorKind::WouldBlock.into()),
        };
        self.io(direction, check).await
    }

    /// Writes to a stream. Unlike the OS's call, it waits for room even if `bufs` is empty.
    pub fn poll_write(
        &self,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.poll_io(Direction::Write, cx, |socket| {
            match socket.send(bufs, None) {
                Ok(0) if !socket.is_ready(Direction::Write) => Err(ErrorKind::WouldBlock.into()),
                result => result,
            }
        })
    }

    pub fn setting<R>(&self, access: impl FnOnce(&mut Settings) -> R) -> R {
        let (mut access, mut result) = (Some(access), None);
        self.settings(&mut |settings| result = access.take().map(|access| access(settings)));
        result.expect("every socket has settings")
    }
}
