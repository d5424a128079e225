//! Ctrl-C and `SIGTERM` as futures. Unix only.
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
//! every listener has been dropped.

use std::ffi::c_int;
use std::fmt;
use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::Stream;
use signal_hook::SigId;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::low_level::{pipe, unregister};

use crate::reactor::{Direction, Source};

/// Listens for Ctrl-C (`SIGINT`), from this call on. It needs no executor until it is polled.
pub fn ctrl_c() -> Signal {
    Signal::listen(SIGINT)
}

/// Listens for `SIGTERM`, from this call on. It needs no executor until it is polled.
pub fn terminate() -> Signal {
    Signal::listen(SIGTERM)
}

/// A listener for one signal. Await it for the first arrival, or use [`recv`](Self::recv) or
/// [`Stream`] for each in turn.
///
/// Every listener hears every signal, and signals that arrive between two polls count as one.
/// Dropping it stops it listening. It holds two file descriptors: if there are none to be had,
/// each poll tries again and gives the error.
#[must_use = "a signal is ignored unless its listener is awaited"]
pub struct Signal {
    number: c_int,
    listener: Option<Listener>,
}

/// A handler that writes a byte for each signal, and the socket that receives them.
struct Listener {
    handler: SigId,
    arrivals: Source<UnixStream>,
}

impl Listener {
    fn new(number: c_int) -> io::Result<Self> {
        let (receiver, sender) = UnixStream::pair()?;
        receiver.set_nonblocking(true)?;
        Ok(Self {
            handler: pipe::register(number, sender)?,
            arrivals: Source::new(receiver),
        })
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
            listener: Listener::new(number).ok(),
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

/// It may be polled again after it is ready, for the next signal.
impl Future for Signal {
    type Output = io::Result<()>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        let listener = match &mut this.listener {
            Some(listener) => listener,
            absent => absent.insert(Listener::new(this.number)?),
        };
        listener.arrivals.poll_io(Direction::Read, cx, drain)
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
