//! Checks that each value is dropped once, and that no future is polled by two threads at once.
//!
//! The states are outside the values, so they can be read after a value is freed. Every access is
//! relaxed, so that the ledger adds no ordering that the runtime lacks.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};

use crate::fail;

const DROPPED: u8 = 0;
const POLLED: u8 = 1;

static STATES: [AtomicU8; 1 << 18] = [const { AtomicU8::new(DROPPED) }; 1 << 18];
static USED: AtomicUsize = AtomicUsize::new(0);

/// Also the state of a value that is alive and not being polled.
pub enum Kind {
    Future = 2,
    Output,
    Panic,
}

pub struct Tracked(&'static AtomicU8);

impl Tracked {
    pub fn new(kind: Kind) -> Self {
        let state = &STATES[USED.fetch_add(1, Relaxed)];
        state.store(kind as u8, Relaxed);
        Self(state)
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        match self.0.swap(DROPPED, Relaxed) {
            DROPPED => fail("dropped twice", "a future, output or panic"),
            POLLED => fail("dropped in a poll", "a future"),
            _ => {}
        }
    }
}

/// Marks a future as being polled, until the poll returns or unwinds.
struct Polling<'a>(&'a Tracked);

impl<'a> Polling<'a> {
    fn new(future: &'a Tracked) -> Self {
        match future.0.swap(POLLED, Relaxed) {
            DROPPED => fail("polled after its drop", "a future"),
            POLLED => fail("two polls at once", "a future"),
            _ => Self(future),
        }
    }
}

impl Drop for Polling<'_> {
    fn drop(&mut self) {
        self.0.0.store(Kind::Future as u8, Relaxed);
    }
}

/// Tracks `future` from now on, and gives it a tracked output.
pub fn track(future: impl Future<Output = ()>) -> impl Future<Output = Tracked> {
    let tracked = Tracked::new(Kind::Future);
    async move {
        let mut future = pin!(future);
        poll_fn(|cx| {
            let _polling = Polling::new(&tracked);
            future.as_mut().poll(cx)
        })
        .await;
        Tracked::new(Kind::Output)
    }
}

fn states() -> impl Iterator<Item = u8> {
    STATES[..USED.load(Relaxed)]
        .iter()
        .map(|it| it.load(Relaxed))
}

pub fn is_empty() -> bool {
    // A value that is dropped during the scan may have made others first.
    let used = USED.load(Relaxed);
    states().all(|it| it == DROPPED) && used == USED.load(Relaxed)
}

pub fn alive() -> [(&'static str, usize); 4] {
    [
        ("futures in a poll", POLLED),
        ("other futures", Kind::Future as u8),
        ("outputs", Kind::Output as u8),
        ("panics", Kind::Panic as u8),
    ]
    .map(|(name, state)| (name, states().filter(|it| *it == state).count()))
}

/// Starts an empty ledger afresh, and returns how many values it has seen.
pub fn reset() -> usize {
    USED.swap(0, Relaxed)
}
