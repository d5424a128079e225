//! Unix signals.

use std::ffi::c_int;
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use runq_exec::tag::Wait;

use super::relay;
use crate::runtime::require_io;
use crate::task::coop;

/// Names a signal.
#[derive(Debug, Clone, Copy, Hash, PartialEq, Eq)]
pub struct SignalKind(c_int);

macro_rules! kinds {
    ($($name:ident = $number:ident),*) => {$(
        #[doc = concat!("`", stringify!($number), "`.")]
        pub const fn $name() -> Self {
            Self(libc::$number)
        }
    )*};
}

impl SignalKind {
    pub const fn from_raw(signum: c_int) -> Self {
        Self(signum)
    }

    pub const fn as_raw_value(&self) -> c_int {
        self.0
    }

    kinds!(alarm = SIGALRM, child = SIGCHLD, hangup = SIGHUP);
    kinds!(
        interrupt = SIGINT,
        io = SIGIO,
        pipe = SIGPIPE,
        quit = SIGQUIT
    );
    kinds!(terminate = SIGTERM, window_change = SIGWINCH);
    kinds!(user_defined1 = SIGUSR1, user_defined2 = SIGUSR2);
    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    kinds!(info = SIGINFO);
}

impl From<c_int> for SignalKind {
    fn from(signum: c_int) -> Self {
        Self(signum)
    }
}

impl From<SignalKind> for c_int {
    fn from(kind: SignalKind) -> Self {
        kind.0
    }
}

/// A listener for one signal. Signals that arrive between two polls count as one.
#[derive(Debug)]
#[must_use = "streams do nothing unless polled"]
pub struct Signal {
    number: c_int,
    next: Wait<c_int>,
}

/// Listens for a signal from now on. The signal never again has its default effect.
#[track_caller]
pub fn signal(kind: SignalKind) -> io::Result<Signal> {
    require_io().check()?;
    let (number, next) = (kind.0, relay::next(kind.0));
    relay::start(number)?;
    Ok(Signal { number, next })
}

impl Signal {
    pub async fn recv(&mut self) -> Option<()> {
        poll_fn(|cx| self.poll_recv(cx)).await
    }

    pub fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<Option<()>> {
        // The runtime that made this may be idle or gone. If this fails, the next poll tries again.
        let _no_descriptors = relay::start(self.number);
        let budget = ready!(coop::poll_proceed(cx));
        ready!(Pin::new(&mut self.next).poll(cx));
        budget.made_progress();
        self.next = relay::next(self.number);
        Poll::Ready(Some(()))
    }
}
