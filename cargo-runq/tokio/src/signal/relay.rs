//! Passes each signal from a native listener to tokio's listeners.
//!
//! So those hold no descriptors, work on any executor, and miss what came before they were made.

use std::collections::HashSet;
use std::ffi::c_int;
use std::future::poll_fn;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::{io, thread};

use runq_exec::__internal as internal;
use runq_exec::signal::{Signal, listen};
use runq_exec::tag::{Tags, Wait};

use crate::runtime::{Handle, Id};

/// A signal, and the current-thread runtime that relays it. With none, a thread does.
type Key = (c_int, Option<Id>);

static ARRIVALS: LazyLock<Tags<c_int>> = LazyLock::new(Tags::new);

/// Ends at the next arrival of a signal.
#[track_caller]
pub(super) fn next(number: c_int) -> Wait<c_int> {
    ARRIVALS.wait(number)
}

/// Makes sure that a signal is relayed to the caller.
pub(super) fn start(number: c_int) -> io::Result<()> {
    if internal::is_simulated() {
        return listen(number).map(drop);
    }
    // One thread sees signals only between its tasks, so it may renew a listener and lose none.
    // Workers do not steal tasks, so one that is busy would hold signals up.
    let has_one_thread = |it: &Handle| it.runtime().is_some_and(|it| !it.has_worker_threads);
    let runtime = Handle::try_current().ok().filter(has_one_thread);
    let key = (number, runtime.as_ref().map(Handle::id));
    let mut relays = relays();
    if relays.contains(&key) {
        return Ok(());
    }
    let listener = listen(number)?;
    relays.insert(key);
    drop(relays);
    let relay = Relay { key, listener }.run();
    match runtime {
        Some(runtime) => drop(runtime.spawn(relay)),
        None => {
            let thread = thread::Builder::new().name("runq-signal".into());
            thread.spawn(|| runq_exec::block_on(relay))?;
        }
    }
    Ok(())
}

fn relays() -> MutexGuard<'static, HashSet<Key>> {
    static RELAYS: LazyLock<Mutex<HashSet<Key>>> = LazyLock::new(Mutex::default);
    RELAYS.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Relay {
    key: Key,
    listener: Signal,
}

impl Relay {
    async fn run(mut self) {
        // Every relay hears each signal, and only the first passes it on.
        while let Ok(is_first) = poll_fn(|cx| internal::poll_first(&mut self.listener, cx)).await {
            if is_first {
                ARRIVALS.signal(&self.key.0);
            }
        }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        relays().remove(&self.key);
    }
}
