//! A simulated socket, as its owner waits on it and passes it to and from std.

use std::future::poll_fn;
use std::io::{self, ErrorKind, IoSlice};
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll, ready};

use socket2::{Domain, SockAddr, Socket, Type};

use super::shadow::{self, Shadow};
use super::simulated::{Endpoint, Network, Protocol, Settings, not_simulated};
use crate::reactor::{Direction, Interest, Ready, Waiter};
use crate::runq::{WaitNote, budget, note_wait};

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

/// Waits on an [`Endpoint`] as a `Source` does on a descriptor.
pub(in crate::net) struct SimulatedSocket {
    endpoint: Box<dyn Endpoint>,
    shadow: Shadow,
    /// For each direction, whether the latest call of a `poll_` method was pending.
    is_pending: [AtomicBool; 2],
}

impl Deref for SimulatedSocket {
    type Target = dyn Endpoint;

    /// Every operation comes this way, so each sees the options that were set on the shadow.
    fn deref(&self) -> &Self::Target {
        self.shadow.pass_on_changes(&*self.endpoint);
        &*self.endpoint
    }
}

impl Drop for SimulatedSocket {
    fn drop(&mut self) {
        self.shadow.pass_on_options(&*self.endpoint);
    }
}

impl SimulatedSocket {
    pub(super) fn new(endpoint: Box<dyn Endpoint>) -> Self {
        Self::with_shadow(endpoint, Shadow::default())
    }

    fn with_shadow(endpoint: Box<dyn Endpoint>, shadow: Shadow) -> Self {
        let is_pending = Default::default();
        Self {
            endpoint,
            shadow,
            is_pending,
        }
    }

    pub(super) fn open(network: &dyn Network, domain: Domain, kind: Type) -> io::Result<Self> {
        let protocol = shadow::protocol(domain, kind)?;
        require_support(network, protocol)?;
        Ok(Self::new(network.open(protocol, domain == Domain::IPV6)))
    }

    pub(super) fn pair(network: &dyn Network, protocol: Protocol) -> io::Result<[Self; 2]> {
        require_support(network, protocol)?;
        Ok(network.pair(protocol).map(Self::new))
    }

    /// Makes `socket` the shadow of a simulated one in the same state, or hands it back.
    pub(super) fn adopt(
        network: &dyn Network,
        socket: Socket,
    ) -> Result<Self, (Socket, io::Error)> {
        match shadow::endpoint_like(network, &socket) {
            Ok(endpoint) => Ok(Self::with_shadow(endpoint, Shadow::from(socket))),
            Err(error) => Err((socket, error)),
        }
    }

    /// Undoes `into_shadow`.
    pub(super) fn take_back(network: &dyn Network, socket: Socket) -> io::Result<Self> {
        let endpoint = network.unpark(shadow::inode(&socket)?);
        let endpoint = endpoint.ok_or_else(|| not_simulated(shadow::REAL_CONNECTION))?;
        Ok(Self::with_shadow(endpoint, Shadow::from(socket)))
    }

    /// Gives up the shadow. The simulated socket stays open for as long as that does.
    pub(super) fn into_shadow(mut self) -> io::Result<Socket> {
        if !self.has_shadow() {
            return Err(not_simulated("`into_std`"));
        }
        let socket = self.shadow.take(&*self.endpoint)?;
        self.endpoint.park(shadow::inode(&socket)?);
        Ok(socket)
    }

    pub(super) fn lend_shadow(&self) -> io::Result<&Socket> {
        if !self.has_shadow() {
            return Err(not_simulated("a socket's descriptor"));
        }
        self.shadow.lend(&*self.endpoint)
    }

    pub(super) fn shadow_option<R>(
        &self,
        access: impl FnOnce(&Socket) -> io::Result<R>,
    ) -> io::Result<R> {
        let result = access(self.lend_shadow()?);
        self.shadow.pass_on_changes(&*self.endpoint);
        result
    }

    pub fn bind(&self, addr: &SockAddr) -> io::Result<()> {
        (**self)
            .bind(addr)
            .map_err(|error| self.unless_shared(error))
    }

    pub fn listen(&self) -> io::Result<()> {
        (**self).listen().map_err(|error| self.unless_shared(error))
    }

    /// The OS might have allowed what the simulation took for a clash of addresses.
    fn unless_shared(&self, error: io::Error) -> io::Error {
        match error.kind() == ErrorKind::AddrInUse && self.shadow.may_share_port() {
            true => not_simulated("sharing a port by `SO_REUSEPORT` or `IPV6_V6ONLY`"),
            false => error,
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

    /// Waits for any part of `interest`.
    pub async fn ready_for(&self, interest: Interest) -> io::Result<Ready> {
        let mut calls = [Direction::Read, Direction::Write].map(|direction| Waiting {
            socket: &**self,
            direction,
            waiter: None,
        });
        poll_fn(|cx| {
            ready!(budget::spend_if_own(cx));
            let found = self.conditions()
                | Ready::READABLE.only_if(self.is_ready(Direction::Read))
                | Ready::WRITABLE.only_if(self.is_ready(Direction::Write));
            if !interest.select(found).is_empty() {
                return Poll::Ready(Ok(interest.select(found)));
            }
            for direction in interest.directions() {
                let waiter = &mut calls[direction as usize].waiter;
                let waiter = *waiter.get_or_insert_with(|| Waiter::next_observer(&CALLS));
                self.watch(direction, waiter, cx.waker().clone());
                let writing = direction == Direction::Write;
                note_wait(WaitNote::SimulatedSocket { writing });
            }
            Poll::Pending
        })
        .await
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

fn require_support(network: &dyn Network, protocol: Protocol) -> io::Result<()> {
    match protocol.is_unix() && !network.is_whole_process() {
        true => Err(not_simulated("a Unix socket")),
        false => Ok(()),
    }
}
