//! The last stores to one atomic.

use std::collections::VecDeque;

use runq_exec_search::model::{Access, AccessKind};

use super::clock::{Clock, Event, SEQ_CST, Time};

/// No load reads a store that is older than this many.
const KEPT: usize = 8;

/// In the order of modification. It is never empty.
pub struct History {
    pub address: usize,
    pub size: usize,
    stores: VecDeque<Store>,
}

#[derive(Default)]
pub struct Store {
    pub value: u64,
    /// `None` if it was not seen being made.
    pub access: Option<Access>,
    pub event: Event,
    /// What a load acquires from it.
    pub released: Clock,
    /// How many times the virtual clock had jumped.
    pub jumps: u32,
    /// The first read of it by each thread.
    pub reads: Vec<Event>,
    /// The number of the first `SeqCst` operation that made it or read it.
    pub seq_cst: Option<Time>,
}

/// What decides which stores an operation must come after.
pub struct View<'a> {
    pub clock: &'a Clock,
    /// For a `SeqCst` operation, all that happens before any such fence so far.
    pub fences: Option<&'a Clock>,
    pub jumps: u32,
}

impl Store {
    fn is_seen_by(&self, clock: &Clock) -> bool {
        clock.has_seen(self.event)
            || self.reads.iter().any(|it| clock.has_seen(*it))
            || self.seq_cst.is_some_and(|it| it <= clock.get(SEQ_CST))
    }

    fn is_known(&self, view: &View<'_>) -> bool {
        let is_ordered = |fences| self.seq_cst.is_some() || self.is_seen_by(fences);
        self.jumps < view.jumps
            || self.is_seen_by(view.clock)
            || view.fences.is_some_and(is_ordered)
    }

    pub fn note_read(&mut self, event: Event, seq_cst: Option<Time>) {
        if !self.reads.iter().any(|it| it.slot == event.slot) {
            self.reads.push(event);
        }
        self.seq_cst = self.seq_cst.or(seq_cst);
    }
}

impl History {
    /// Of an atomic that every thread knows to hold `value`.
    pub fn new(address: usize, size: usize, value: u64, released: Clock) -> Self {
        let first = Store {
            value,
            released,
            ..Store::default()
        };
        let stores = VecDeque::from([first]);
        Self {
            address,
            size,
            stores,
        }
    }

    pub fn last_place(&self) -> usize {
        self.stores.len() - 1
    }

    pub fn last(&self) -> &Store {
        &self.stores[self.last_place()]
    }

    pub fn get(&mut self, place: usize) -> &mut Store {
        &mut self.stores[place]
    }

    /// The places of the last stores, of which `view` need know nothing. The last comes first.
    fn unknown(&self, view: &View<'_>) -> impl Iterator<Item = usize> {
        (1..self.stores.len())
            .rev()
            .take_while(|it| !self.stores[*it].is_known(view))
    }

    /// The stores that a load may miss, each for the one before it, so as to read another value.
    pub fn missable(&self, view: &View<'_>) -> Vec<usize> {
        let is_new = |place: &usize| {
            let mut later = self.stores.range(*place..);
            later.all(|it| it.value != self.stores[place - 1].value)
        };
        Vec::from_iter(self.unknown(view).filter(is_new))
    }

    /// The stores just before which one of `value` may take its place. An update must follow what it read.
    pub fn overtakable(&self, view: &View<'_>, value: u64) -> Vec<usize> {
        let is_store = |it: &usize| {
            matches!(
                self.stores[*it].access.map(|it| it.kind),
                Some(AccessKind::Store(_))
            )
        };
        Vec::from_iter(
            self.unknown(view)
                .filter(|it| self.last().value != value && is_store(it)),
        )
    }

    /// Gives the store that this has pushed out.
    pub fn insert(&mut self, place: usize, store: Store) -> Option<Store> {
        let oldest = (self.stores.len() == KEPT)
            .then(|| self.stores.pop_front())
            .flatten();
        self.stores
            .insert(place - usize::from(oldest.is_some()), store);
        oldest
    }
}
