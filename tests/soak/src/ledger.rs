//! Checks that each future, output and panic payload is dropped once, and on the right thread.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::{self, ThreadId};

use crate::fail;

static ALIVE: Mutex<BTreeMap<u64, &str>> = Mutex::new(BTreeMap::new());

/// Stands in the ledger until it is dropped. It owns no memory, so a second drop can be reported.
#[derive(Debug)]
pub struct Token {
    pub serial: u64,
    owner: &'static str,
}

impl Token {
    pub fn new(owner: &'static str) -> Self {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        let serial = SERIALS.fetch_add(1, Relaxed);
        ALIVE.lock().unwrap().insert(serial, owner);
        Self { serial, owner }
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        if ALIVE.lock().unwrap().remove(&self.serial).is_none() {
            fail("dropped twice", self.owner);
        }
    }
}

/// A token that is not `Send`.
pub struct LocalToken {
    token: Token,
    home: ThreadId,
    not_send: PhantomData<Rc<()>>,
}

impl LocalToken {
    pub fn new(owner: &'static str) -> Self {
        Self {
            token: Token::new(owner),
            home: thread::current().id(),
            not_send: PhantomData,
        }
    }

    pub fn check_thread(&self) {
        if thread::current().id() != self.home {
            fail("wrong thread", self.token.owner);
        }
    }
}

impl Drop for LocalToken {
    fn drop(&mut self) {
        self.check_thread();
    }
}

/// How many tokens each kind of owner still has.
pub fn alive() -> BTreeMap<&'static str, usize> {
    let mut counts = BTreeMap::new();
    for owner in ALIVE.lock().unwrap().values() {
        *counts.entry(*owner).or_default() += 1;
    }
    counts
}

pub fn check_empty() {
    let alive = alive();
    if !alive.is_empty() {
        fail("never dropped", format_args!("{alive:?}"));
    }
}
