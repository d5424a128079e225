//! The part of a reactor that its sources reach, from any thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use mio::Token;
use slab::Slab;

use crate::sync::{Mutex, lock};

/// A source's `mio::Token` is its key in the slab, with a serial number in the bits above. An event
/// can outlive its source, and must not reach the next one to have that key.
const KEY_BITS: u32 = usize::BITS / 4 * 3;

fn key(token: Token) -> usize {
    token.0 & ((1 << KEY_BITS) - 1)
}

/// `W` is the state that each source shares with it.
pub(super) struct Registry<W> {
    os: mio::Registry,
    watches: CachePadded<Mutex<Watches<W>>>,
    serials: AtomicUsize,
    /// Directions of sources that have a waiter.
    awaited: AtomicUsize,
    /// Whether anyone has read a source's readiness, which must then be kept fresh.
    is_observed: AtomicBool,
    /// Whether many threads wait here. They would contend for `awaited`, so it is not kept.
    is_shared: bool,
}

type Watches<W> = Slab<(Token, Arc<W>)>;

/// Keeps a lock out of the cache line that every wait reads.
#[repr(align(128))]
struct CachePadded<T>(T);

impl<W> Registry<W> {
    pub(super) fn new(os: mio::Registry, is_shared: bool) -> Self {
        Self {
            os,
            watches: CachePadded(Mutex::new(Slab::new())),
            serials: AtomicUsize::new(0),
            awaited: AtomicUsize::new(0),
            is_observed: AtomicBool::new(false),
            is_shared,
        }
    }

    pub(super) fn os(&self) -> &mio::Registry {
        &self.os
    }

    pub(super) fn insert(&self, watch: Arc<W>) -> Token {
        if cfg!(feature = "runtime") && self.is_shared {
            self.note_observer();
        }
        let mut watches = lock(&self.watches.0);
        let entry = watches.vacant_entry();
        let token = Token(self.serials.fetch_add(1, Relaxed) << KEY_BITS | entry.key());
        entry.insert((token, watch));
        token
    }

    pub(super) fn remove(&self, token: Token) {
        lock(&self.watches.0).remove(key(token));
    }

    pub(super) fn find(&self, token: Token) -> Option<Arc<W>> {
        let watches = lock(&self.watches.0);
        let (owner, watch) = watches.get(key(token))?;
        (*owner == token).then(|| watch.clone())
    }

    pub(super) fn source_count(&self) -> usize {
        lock(&self.watches.0).len()
    }

    pub(super) fn watches(&self) -> Vec<Arc<W>> {
        let watches = lock(&self.watches.0);
        watches
            .iter()
            .map(|(_, (_, watch))| watch.clone())
            .collect()
    }

    pub(super) fn note_observer(&self) {
        self.is_observed.store(true, Relaxed);
    }

    #[inline]
    pub(super) fn wants_events(&self) -> bool {
        self.awaited.load(Relaxed) != 0 || self.is_observed.load(Relaxed)
    }

    /// Counts a direction that has gained its first waiter or lost its last.
    #[inline]
    pub(super) fn count_awaited(&self, before: bool, after: bool) {
        match (before, after) {
            _ if cfg!(feature = "runtime") && self.is_shared => return,
            (false, true) => self.awaited.fetch_add(1, Relaxed),
            (true, false) => self.awaited.fetch_sub(1, Relaxed),
            _ => return,
        };
    }
}
