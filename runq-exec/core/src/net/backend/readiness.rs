//! A socket's readiness, for callers that do their own I/O.

use std::io::{self, ErrorKind};
use std::task::{Context, Poll};

use super::simulated::not_simulated;
use super::simulated_socket::SimulatedSocket;
use crate::reactor::{Direction, Interest, Observer, Ready};

#[derive(Clone, Copy)]
pub(in crate::net) enum Readiness<'a> {
    Os(Observer<'a>),
    Simulated(&'a SimulatedSocket),
}

impl<'a> Readiness<'a> {
    pub async fn ready(self, interest: Interest) -> io::Result<Ready> {
        match self {
            Self::Os(observer) => Ok(observer.ready(interest).await?.ready),
            Self::Simulated(socket) => socket.ready_for(interest).await,
        }
    }

    pub fn poll_ready(self, direction: Direction, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        match self {
            Self::Os(observer) => observer.poll_ready(direction, cx).map_ok(drop),
            Self::Simulated(socket) => socket.poll_io(direction, cx, |socket| {
                let is_ready = socket.is_ready(direction);
                is_ready.then_some(()).ok_or(ErrorKind::WouldBlock.into())
            }),
        }
    }

    pub fn try_io<R>(
        self,
        interest: Interest,
        op: impl FnOnce() -> io::Result<R>,
    ) -> io::Result<R> {
        self.observer()?.try_io(interest, op)
    }

    pub async fn async_io<R>(
        self,
        interest: Interest,
        op: impl FnMut() -> io::Result<R>,
    ) -> io::Result<R> {
        let observer = self.observer()?;
        observer.async_io(interest, op).await
    }

    /// Takes `kinds` to be ready, until an operation finds otherwise. A simulation knows better.
    #[cfg(feature = "runtime")]
    pub fn assume(self, kinds: Ready) {
        if let Self::Os(observer) = self {
            observer.assume(kinds);
        }
    }

    /// The caller's own calls to the OS cannot reach a simulated socket.
    fn observer(self) -> io::Result<Observer<'a>> {
        match self {
            Self::Os(observer) => Ok(observer),
            Self::Simulated(_) => Err(not_simulated("I/O on a socket's descriptor")),
        }
    }
}
