//! Ctrl-C and other signals as futures. Unix only.
//!
//! ```no_run
//! # runq_exec::block_on(async {
//! let mut interrupts = runq_exec::signal::ctrl_c();
//! interrupts.recv().await?;
//! println!("finishing; press Ctrl-C again to stop now");
//! interrupts.recv().await
//! # }).unwrap();
//! ```
//!
//! A listener holds no descriptor. All share one pair of sockets, which the executor watches. On
//! another crate's executor, or with no descriptor free, one thread watches instead.
//!
//! Once a program has listened for a signal, that signal no longer ends the process, even after
//! every listener has been dropped. In a simulation no signal arrives.

mod arrivals;
pub(crate) mod listener;
pub(crate) mod watcher;

use std::ffi::c_int;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::{fmt, io};

use futures_core::Stream;
use libc::{SIGHUP, SIGINT, SIGTERM};

use listener::Listener;
use watcher::Watcher;

/// Listens for Ctrl-C (`SIGINT`), from this call on. It needs no executor until it is polled.
pub fn ctrl_c() -> Signal {
    catchable(SIGINT)
}

/// Listens for `SIGTERM`, from this call on. It needs no executor until it is polled.
pub fn terminate() -> Signal {
    catchable(SIGTERM)
}

/// Listens for `SIGHUP`, from this call on. It needs no executor until it is polled.
pub fn hangup() -> Signal {
    catchable(SIGHUP)
}

/// Listens for the signal with this number, such as `libc::SIGUSR1`, from this call on. It needs no
/// executor until it is polled.
///
/// It fails for a number that is no signal, for `SIGKILL` and `SIGSTOP`, which cannot be caught,
/// and for `SIGILL`, `SIGFPE` and `SIGSEGV`, after which a program cannot go on.
pub fn listen(number: c_int) -> io::Result<Signal> {
    Listener::taking_over(number).map(Signal)
}

fn catchable(number: c_int) -> Signal {
    listen(number).expect("every process may catch this signal")
}

/// A listener for one signal. Await it for the first arrival, or use [`recv`](Self::recv) or
/// [`Stream`] for each in turn.
///
/// Every listener hears every signal, and signals that arrive between two polls count as one.
/// A new listener takes over from a dropped one, with any signal that no listener has heard, so a
/// loop may make a new one each time round.
///
/// It holds no file descriptor, and works on any executor. Outside one of this crate's, or with no
/// descriptor free, it waits through a thread, and gives an error if that cannot be started.
#[must_use = "a signal is ignored unless its listener is awaited"]
pub struct Signal(Listener);

impl Signal {
    /// Waits for a signal that this listener has not yet given. Dropping the future loses none.
    pub async fn recv(&mut self) -> io::Result<()> {
        self.await
    }
}

/// It may be polled again after it is ready, for the next signal.
impl Future for Signal {
    type Output = io::Result<()>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.get_mut().0.poll(cx, Watcher::Executor)
    }
}

/// The stream never ends.
impl Stream for Signal {
    type Item = io::Result<()>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.poll(cx).map(Some)
    }
}

impl fmt::Debug for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Signal")
            .field("number", &self.0.number())
            .finish_non_exhaustive()
    }
}
