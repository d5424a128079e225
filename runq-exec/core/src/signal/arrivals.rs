//! The process's count of each signal.
//!
//! A handler can only set a flag and write a byte to the one socket that all signals share. Whoever
//! clears a flag counts the arrival, and wakes the listeners.

use std::ffi::c_int;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst, fence};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use crate::sync::lock_std;
use crate::tag::{Tags, Wait};

static TABLE: Mutex<Vec<Arrivals>> = Mutex::new(Vec::new());

/// The receiving end and the sending end. They are opened for the first listener, or as soon after
/// as descriptors are free.
static SOCKET: OnceLock<(UnixStream, UnixStream)> = OnceLock::new();

static CHANGES: LazyLock<Tags<()>> = LazyLock::new(Tags::new);

/// What is known of one signal.
#[derive(Default)]
pub(super) struct Arrivals {
    number: c_int,
    is_raised: Arc<AtomicBool>,
    pub count: u64,
    /// What `count` was when a listener last gave the signal.
    pub heard: u64,
    /// Whether a listener has been dropped, and none has taken over from it.
    pub lost_listener: bool,
}

impl Arrivals {
    /// Counts what the handler has flagged. True if there was anything.
    fn update(&mut self) -> bool {
        let was_raised = self.is_raised.swap(false, SeqCst);
        self.count += u64::from(was_raised);
        was_raised
    }
}

/// Installs the signal's handler, unless it has one.
#[allow(unsafe_code)]
pub fn catch(number: c_int) -> io::Result<()> {
    let mut table = lock_std(&TABLE);
    if table.iter().all(|it| it.number != number) {
        let arrivals = Arrivals {
            number,
            ..Arrivals::default()
        };
        let is_raised = arrivals.is_raised.clone();
        let handler = move || {
            is_raised.store(true, SeqCst);
            // With the fence in `socket`: either this finds the socket, or its opener finds the flag.
            fence(SeqCst);
            if let Some(mut sender) = SOCKET.get().map(|ends| &ends.1) {
                let _full_and_so_readable = sender.write(&[0]);
            }
        };
        // SAFETY: the handler uses only atomics and one nonblocking write, which are allowed in a
        // signal handler. It does not lock, allocate or panic.
        unsafe { signal_hook_registry::register(number, handler) }?;
        table.push(arrivals);
    }
    Ok(())
}

/// Shows `change` what has been counted of a signal that is caught.
pub(super) fn counted<T>(number: c_int, change: impl FnOnce(&mut Arrivals) -> T) -> T {
    let mut table = lock_std(&TABLE);
    let found = table.iter_mut().find(|it| it.number == number);
    change(found.expect("it is caught"))
}

/// Like [`counted`], but first counts an arrival that nobody has yet collected.
pub(super) fn latest<T>(number: c_int, change: impl FnOnce(&mut Arrivals) -> T) -> T {
    let (is_new, result) = counted(number, |it| (it.update(), change(it)));
    if is_new {
        CHANGES.signal(&());
    }
    result
}

/// Empties the socket, counts every arrival, and wakes every listener.
pub(super) fn collect() {
    if let Some(mut receiver) = SOCKET.get().map(|ends| &ends.0) {
        // The flags say which signals came, as they work without a socket too.
        while let Ok(1..) = receiver.read(&mut [0; 1024]) {}
    }
    for arrivals in lock_std(&TABLE).iter_mut() {
        arrivals.update();
    }
    CHANGES.signal(&());
}

/// Whether [`collect`] would count anything.
pub(super) fn any_raised() -> bool {
    lock_std(&TABLE).iter().any(|it| it.is_raised.load(SeqCst))
}

/// Ends when any count may have changed.
pub(super) fn next_change() -> Wait<()> {
    CHANGES.wait(())
}

/// The socket that is readable from an arrival until the next [`collect`].
pub(super) fn socket() -> io::Result<&'static UnixStream> {
    let (receiver, _) = match SOCKET.get() {
        Some(ends) => ends,
        None => {
            let ends = UnixStream::pair()?;
            ends.0.set_nonblocking(true)?;
            ends.1.set_nonblocking(true)?;
            SOCKET.get_or_init(|| ends)
        }
    };
    fence(SeqCst);
    Ok(receiver)
}
