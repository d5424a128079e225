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
//! Once a program has listened for a signal, that signal no longer ends the process, even after
//! every listener has been dropped. In a simulation no signal arrives.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::fmt;
use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, ready};

use futures_core::Stream;
use signal_hook::SigId;
use signal_hook::consts::{FORBIDDEN, SIGHUP, SIGINT, SIGTERM};
use signal_hook::low_level::{pipe, unregister};

use crate::choice::is_simulated;
use crate::reactor::{Direction, Source};

/// Listens for Ctrl-C (`SIGINT`), from this call on. It needs no executor until it is polled.
pub fn ctrl_c() -> Signal {
    Signal::listen(SIGINT)
}

/// Listens for `SIGTERM`, from this call on. It needs no executor until it is polled.
pub fn terminate() -> Signal {
    Signal::listen(SIGTERM)
}

/// Listens for `SIGHUP`, from this call on. It needs no executor until it is polled.
pub fn hangup() -> Signal {
    Signal::listen(SIGHUP)
}

/// Listens for the signal with this number, such as `libc::SIGUSR1`, from this call on. It needs no
/// executor until it is polled.
///
/// It fails for a number that is no signal, for `SIGKILL` and `SIGSTOP`, which cannot be caught,
/// and for `SIGILL`, `SIGFPE` and `SIGSEGV`, after which a program cannot go on.
pub fn listen(number: c_int) -> io::Result<Signal> {
    if number <= 0 || FORBIDDEN.contains(&number) {
        return Err(io::Error::other(format!(
            "Refusing to register signal {number}"
        )));
    }
    let listener = (!is_simulated())
        .then(|| Listener::new(number))
        .transpose()?;
    Ok(Signal { number, listener })
}

/// A listener for one signal. Await it for the first arrival, or use [`recv`](Self::recv) or
/// [`Stream`] for each in turn.
///
/// Every listener hears every signal, and signals that arrive between two polls count as one.
/// A dropped listener is kept for the next call to take over, with any signal that no listener
/// has heard, so a loop may make a new one each time round. It holds two file descriptors: if
/// there are none to be had, each poll tries again and gives the error.
#[must_use = "a signal is ignored unless its listener is awaited"]
pub struct Signal {
    number: c_int,
    listener: Option<Listener>,
}

/// A handler that writes a byte for each signal, and the socket that receives them.
struct Listener {
    handler: SigId,
    arrivals: Source<UnixStream>,
    /// Set by each arrival, and cleared when any listener hears it. A signal's listeners share it.
    unheard: Arc<AtomicBool>,
    /// Whether it was taken over with a signal that it has yet to give.
    has_inherited: bool,
}

#[derive(Default)]
struct PerSignal {
    spare: Option<Listener>,
    unheard: Option<Arc<AtomicBool>>,
}

impl PerSignal {
    /// The first call installs the handler that sets the flag. Handlers run in order, so the flag
    /// is set before any listener is woken.
    fn unheard(&mut self, number: c_int) -> io::Result<Arc<AtomicBool>> {
        if let Some(unheard) = &self.unheard {
            return Ok(unheard.clone());
        }
        let unheard = Arc::default();
        signal_hook::flag::register(number, Arc::clone(&unheard))?;
        Ok(self.unheard.insert(unheard).clone())
    }
}

fn with_signal<T>(number: c_int, change: impl FnOnce(&mut PerSignal) -> T) -> T {
    static SIGNALS: Mutex<BTreeMap<c_int, PerSignal>> = Mutex::new(BTreeMap::new());
    let mut signals = SIGNALS.lock().unwrap_or_else(PoisonError::into_inner);
    change(signals.entry(number).or_default())
}

impl Listener {
    fn new(number: c_int) -> io::Result<Self> {
        if let Some(mut spare) = with_signal(number, |signal| signal.spare.take()) {
            // Its bytes do not tell whether another listener has heard them.
            let _may_be_empty = drain(spare.arrivals.get_ref());
            spare.has_inherited = spare.unheard.load(SeqCst);
            return Ok(spare);
        }
        let (receiver, sender) = UnixStream::pair()?;
        receiver.set_nonblocking(true)?;
        let unheard = with_signal(number, |signal| signal.unheard(number))?;
        Ok(Self {
            handler: pipe::register(number, sender)?,
            arrivals: Source::new(receiver),
            unheard,
            has_inherited: false,
        })
    }
}

impl Drop for Signal {
    fn drop(&mut self) {
        if let Some(listener) = self.listener.take() {
            let _older = with_signal(self.number, |signal| signal.spare.replace(listener));
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        unregister(self.handler);
    }
}

impl Signal {
    fn listen(number: c_int) -> Self {
        Self {
            number,
            listener: (!is_simulated())
                .then(|| Listener::new(number).ok())
                .flatten(),
        }
    }

    /// Waits for a signal that this listener has not yet given. Dropping the future loses none.
    pub async fn recv(&mut self) -> io::Result<()> {
        self.await
    }
}

/// Takes every byte that has arrived, and would block if there is none.
fn drain(mut arrivals: &UnixStream) -> io::Result<()> {
    let mut bytes = [0; 64];
    let mut length = arrivals.read(&mut bytes)?;
    while length == bytes.len() {
        length = arrivals.read(&mut bytes).unwrap_or(0);
    }
    Ok(())
}

/// Waits for a signal, and says whether this is the first listener to hear it.
pub(crate) fn poll_first(signal: &mut Signal, cx: &mut Context<'_>) -> Poll<io::Result<bool>> {
    if is_simulated() {
        return Poll::Pending;
    }
    let listener = match &mut signal.listener {
        Some(listener) => listener,
        absent => absent.insert(Listener::new(signal.number)?),
    };
    if listener.has_inherited {
        let _may_be_empty = drain(ready!(listener.arrivals.poll_regardless(cx))?);
        listener.has_inherited = false;
    } else {
        ready!(listener.arrivals.poll_io(Direction::Read, cx, drain))?;
    }
    Poll::Ready(Ok(listener.unheard.swap(false, SeqCst)))
}

/// It may be polled again after it is ready, for the next signal.
impl Future for Signal {
    type Output = io::Result<()>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        poll_first(self.get_mut(), cx).map_ok(drop)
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
            .field("number", &self.number)
            .finish_non_exhaustive()
    }
}
