//! Unix signals.

use std::ffi::c_int;
use std::future::poll_fn;
use std::io;
use std::task::{Context, Poll, ready};

use runq_exec_core::seam::runtime::net::{SignalListener, SignalWatcher};

use crate::runtime::{context, require_io};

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
pub struct Signal(SignalListener);

/// Listens for a signal from now on. The signal never again has its default effect.
#[track_caller]
pub fn signal(kind: SignalKind) -> io::Result<Signal> {
    require_io().check()?;
    let listener = SignalListener::new(kind.0)?;
    // From now on, a signal that finds no listener is forgotten. A current-thread runtime that is
    // only entered collects none, so it needs no watcher yet.
    if runs_tasks_alone() || context::with_runtime(|it| it.has_worker_threads) != Some(false) {
        watcher().start()?;
    }
    Ok(Signal(listener))
}

impl Signal {
    pub async fn recv(&mut self) -> Option<()> {
        poll_fn(|cx| self.poll_recv(cx)).await
    }

    pub fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<Option<()>> {
        let heard = ready!(self.0.poll(cx, watcher()));
        heard.expect("OS can't spawn the thread that waits for signals");
        Poll::Ready(Some(()))
    }
}

/// A current-thread runtime collects signals only between its tasks, so a task may renew a listener
/// and lose none. Anywhere else, the caller's thread may go on to block.
fn watcher() -> SignalWatcher {
    match runs_tasks_alone() {
        true => SignalWatcher::Executor,
        false => SignalWatcher::Thread,
    }
}

/// Whether the calling thread is running the current-thread runtime that it has entered.
fn runs_tasks_alone() -> bool {
    let running = context::role().and_then(|role| role.worker.and(Some(role.runtime)));
    context::with_runtime(|it| running == Some(it.id) && !it.has_worker_threads) == Some(true)
}
