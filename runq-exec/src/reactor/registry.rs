//! The part of a reactor that its sources reach, from any thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mio::Token;
use slab::Slab;

use crate::sync::{Mutex, lock};

/// `W` is the state that each source shares with it.
pub(super) struct Registry<W> {
    os: mio::Registry,
    watches: Mutex<Slab<Arc<W>>>,
    /// Directions of sources that have a waiter. Only the reactor's own thread adds to it.
    awaited: AtomicUsize,
}

impl<W> Registry<W> {
    pub(super) fn new(os: mio::Registry) -> Self {
        Self {
            os,
            watches: Mutex::new(Slab::new()),
            awaited: AtomicUsize::new(0),
        }
    }

    pub(super) fn os(&self) -> &mio::Registry {
        &self.os
    }

    pub(super) fn insert(&self, watch: Arc<W>) -> Token {
        Token(lock(&self.watches).insert(watch))
    }

    pub(super) fn remove(&self, token: Token) {
        lock(&self.watches).remove(token.0);
    }

    pub(super) fn find(&self, token: Token) -> Option<Arc<W>> {
        lock(&self.watches).get(token.0).cloned()
    }

    pub(super) fn source_count(&self) -> usize {
        lock(&self.watches).len()
    }

    pub(super) fn watches(&self) -> Vec<Arc<W>> {
        let watches = lock(&self.watches);
        watches.iter().map(|(_, watch)| watch.clone()).collect()
    }

    #[inline]
    pub(super) fn has_waiters(&self) -> bool {
        self.awaited.load(Relaxed) != 0
    }

    /// Counts a direction that has gained its first waiter or lost its last.
    #[inline]
    pub(super) fn count_awaited(&self, before: bool, after: bool) {
        match (before, after) {
            (false, true) => self.awaited.fetch_add(1, Relaxed),
            (true, false) => self.awaited.fetch_sub(1, Relaxed),
            _ => return,
        };
    }
}
