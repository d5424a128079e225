//! The process's count of each signal.
//!
//! A handler can only set a flag and write a byte to the one socket that all signals share. Whoever
//! clears a flag counts the arrival, and wakes the listeners.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::c_int;
use std::io;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

use crate::tag::{Tags, Wait};

static TABLE: Mutex<Table> = Mutex::new(Table {
    signals: BTreeMap::new(),
    socket: None,
});

static CHANGES: LazyLock<Tags<()>> = LazyLock::new(Tags::new);

struct Table {
    signals: BTreeMap<c_int, Arrivals>,
    /// Opened for the first listener, or as soon after as there are descriptors. Never closed.
    socket: Option<SignalDelivery<Arc<UnixStream>, SignalOnly>>,
}

/// What is known of one signal.
#[derive(Default)]
pub(super) struct Arrivals {
    is_raised: Arc<AtomicBool>,
    pub count: u64,
    /// What `count` was when a listener last gave the signal.
    pub heard: u64,
    /// Whether a listener has been dropped, and none has taken over from it.
    pub is_vacant: bool,
}

impl Arrivals {
    /// Counts what the handler has flagged. True if there was anything.
    fn update(&mut self) -> bool {
        let was_raised = self.is_raised.swap(false, SeqCst);
        self.count += u64::from(was_raised);
        was_raised
    }
}

fn table() -> MutexGuard<'static, Table> {
    TABLE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Installs the signal's handlers, unless it has them. They run in order, so the flag is set before
/// the socket is readable.
pub fn catch(number: c_int) -> io::Result<()> {
    let table = &mut *table();
    if let Entry::Vacant(entry) = table.signals.entry(number) {
        let arrivals = Arrivals::default();
        signal_hook::flag::register(number, arrivals.is_raised.clone())?;
        if let Some(socket) = &table.socket {
            socket.handle().add_signal(number)?;
        }
        entry.insert(arrivals);
    }
    Ok(())
}

/// Shows `change` what has been counted of a signal that is caught.
pub(super) fn counted<T>(number: c_int, change: impl FnOnce(&mut Arrivals) -> T) -> T {
    change(table().signals.get_mut(&number).expect("it is caught"))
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
    let mut table = table();
    if let Some(socket) = &mut table.socket {
        // Our own flags say which signals came, as they work without a socket too.
        let _emptied = socket.pending();
    }
    for arrivals in table.signals.values_mut() {
        arrivals.update();
    }
    drop(table);
    CHANGES.signal(&());
}

/// Whether [`collect`] would count anything.
pub(super) fn any_raised() -> bool {
    table().signals.values().any(|it| it.is_raised.load(SeqCst))
}

/// Ends when any count may have changed.
pub(super) fn next_change() -> Wait<()> {
    CHANGES.wait(())
}

/// The socket that is readable from an arrival until the next [`collect`].
pub(super) fn socket() -> io::Result<Arc<UnixStream>> {
    let table = &mut *table();
    if let Some(socket) = &table.socket {
        return Ok(socket.get_read().clone());
    }
    let (receiver, sender) = UnixStream::pair()?;
    let (receiver, caught) = (Arc::new(receiver), table.signals.keys());
    let socket = SignalDelivery::with_pipe(receiver.clone(), sender, SignalOnly, caught)?;
    table.socket = Some(socket);
    Ok(receiver)
}
