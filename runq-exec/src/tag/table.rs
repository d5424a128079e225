//! The waiters of a tag table, and who a signal claims. The caller holds the table's lock.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::mem;
use std::task::Waker;

use hashbrown::HashTable;
use slab::Slab;

use crate::unwind::{DropEach, wake_all};

pub(super) type Predicate<T> = Box<dyn FnMut(&T) -> bool + Send>;

/// The index of a waiter. Its `Wait` owns it.
pub(super) type WaiterKey = usize;

/// An emptied table with room for more waiters than this gives its memory back.
const KEPT_WAITERS: usize = 1024;

pub(super) struct Table<T> {
    waiters: Slab<Waiter<T>>,
    /// One for each tag that is waited for.
    lines: Slab<Line<T>>,
    /// Indices of `lines`. Each line keeps its hash, so that removing it hashes nothing.
    by_tag: HashTable<usize>,
    hasher: RandomState,
    /// One for each tag of each waiter.
    places: Slab<Place>,
    /// By the age of their waiters.
    predicates: BTreeMap<u64, (WaiterKey, Predicate<T>)>,
    next_age: u64,
}

struct Waiter<T> {
    /// Lower is older.
    age: u64,
    waker: Option<Waker>,
    first_place: Option<usize>,
    delivery: Option<Delivery<T>>,
}

pub(super) struct Delivery<T> {
    pub tag: T,
    /// From `signal_one`, so it must be handed on if it is not consumed.
    pub is_single: bool,
}

/// The waiters for one tag, oldest first. It is never empty.
struct Line<T> {
    tag: T,
    hash: u64,
    head: usize,
    tail: usize,
}

#[derive(Clone, Copy)]
struct Place {
    waiter: WaiterKey,
    line: usize,
    prev: Option<usize>,
    next: Option<usize>,
    /// The same waiter's place in another line.
    sibling: Option<usize>,
}

/// What a change leaves to do once the lock is released. Dropping it wakes the wakers, so a panic
/// half-way through a signal loses no waiter that was already claimed.
pub(super) struct Aftermath<T> {
    first_waker: Option<Waker>,
    /// Absent after most changes, which then cost nothing more.
    rest: Option<Rest<T>>,
}

struct Rest<T> {
    wakers: Vec<Waker>,
    predicates: DropEach<Predicate<T>>,
}

impl<T> Aftermath<T> {
    #[inline]
    pub fn new() -> Self {
        Self {
            first_waker: None,
            rest: None,
        }
    }

    fn rest(&mut self) -> &mut Rest<T> {
        self.rest.get_or_insert_with(|| Rest {
            wakers: Vec::new(),
            predicates: DropEach(Vec::new()),
        })
    }
}

impl<T> Drop for Aftermath<T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(first) = self.first_waker.take() {
            first.wake();
        }
    }
}

impl<T> Drop for Rest<T> {
    #[inline(never)]
    fn drop(&mut self) {
        wake_all(self.wakers.drain(..));
    }
}

impl<T> Table<T> {
    pub fn new() -> Self {
        Self {
            waiters: Slab::new(),
            lines: Slab::new(),
            by_tag: HashTable::new(),
            hasher: RandomState::new(),
            places: Slab::new(),
            predicates: BTreeMap::new(),
            next_age: 0,
        }
    }

    pub fn has_predicates(&self) -> bool {
        !self.predicates.is_empty()
    }

    pub fn add_waiter(&mut self) -> WaiterKey {
        self.next_age += 1;
        let age = self.next_age;
        self.waiters.insert(Waiter {
            age,
            waker: None,
            first_place: None,
            delivery: None,
        })
    }

    pub fn add_predicate(&mut self, waiter: WaiterKey, predicate: Predicate<T>) {
        self.predicates
            .insert(self.waiters[waiter].age, (waiter, predicate));
    }

    /// Stores `waker`, unless the waiter has been claimed. Returns the waker that is left over.
    pub fn set_waker(&mut self, waiter: WaiterKey, waker: Waker) -> Result<Option<Waker>, Waker> {
        let waiter = &mut self.waiters[waiter];
        if waiter.delivery.is_some() {
            Err(waker)
        } else {
            Ok(waiter.waker.replace(waker))
        }
    }

    /// The waiters, older than `age`, whose predicates accept `tag`.
    fn accepting(&mut self, tag: &T, age: u64) -> impl Iterator<Item = WaiterKey> {
        let older = self.predicates.range_mut(..age);
        older.filter_map(move |(_, (waiter, accepts))| accepts(tag).then_some(*waiter))
    }

    fn waiters_in(&self, line: usize) -> impl Iterator<Item = WaiterKey> {
        let places = std::iter::successors(Some(self.lines[line].head), |&at| self.places[at].next);
        places.map(|at| self.places[at].waiter)
    }
}

impl<T: Eq + Hash + Clone> Table<T> {
    #[inline]
    fn find(&self, hash: u64, tag: &T) -> Option<usize> {
        self.by_tag
            .find(hash, |&line| self.lines[line].tag == *tag)
            .copied()
    }

    #[inline]
    fn line_of(&self, tag: &T) -> Option<usize> {
        self.find(self.hasher.hash_one(tag), tag)
    }

    pub fn add_tag(&mut self, waiter: WaiterKey, tag: T) {
        let place = self.places.vacant_key();
        let hash = self.hasher.hash_one(&tag);
        let (line, prev) = if let Some(line) = self.find(hash, &tag) {
            let prev = mem::replace(&mut self.lines[line].tail, place);
            self.places[prev].next = Some(place);
            (line, Some(prev))
        } else {
            let line = self.lines.insert(Line {
                tag,
                hash,
                head: place,
                tail: place,
            });
            self.by_tag
                .insert_unique(hash, line, |&line| self.lines[line].hash);
            (line, None)
        };
        let sibling = self.waiters[waiter].first_place.replace(place);
        self.places.insert(Place {
            waiter,
            line,
            prev,
            next: None,
            sibling,
        });
    }

    /// Forgets a waiter. Returns what was delivered to it, and its waker.
    pub fn remove(
        &mut self,
        waiter: WaiterKey,
        after: &mut Aftermath<T>,
    ) -> (Option<Delivery<T>>, Option<Waker>) {
        if self.waiters[waiter].delivery.is_none() {
            self.unlist(waiter, after);
        }
        let Waiter {
            delivery, waker, ..
        } = self.waiters.remove(waiter);
        if self.waiters.is_empty()
            && self.waiters.capacity().max(self.places.capacity()) > KEPT_WAITERS
        {
            *self = Self::new();
        }
        (delivery, waker)
    }

    pub fn signal(&mut self, tag: &T, after: &mut Aftermath<T>) -> usize {
        let line = self.line_of(tag);
        if !self.has_predicates() {
            let mut count = 0;
            // Claiming a line's last waiter removes the line.
            while let Some(line) = line.and_then(|line| self.lines.get(line)) {
                self.claim(self.places[line.head].waiter, tag, false, after);
                count += 1;
            }
            return count;
        }
        let mut chosen: Vec<_> = self
            .accepting(tag, u64::MAX)
            .map(|waiter| (waiter, tag))
            .collect();
        chosen.extend(
            line.iter()
                .flat_map(|&line| self.waiters_in(line))
                .map(|waiter| (waiter, tag)),
        );
        self.claim_oldest_first(chosen, after)
    }

    pub fn signal_one(&mut self, tag: &T, after: &mut Aftermath<T>) -> bool {
        let in_line = self
            .line_of(tag)
            .map(|line| self.places[self.lines[line].head].waiter);
        let mut chosen = in_line;
        if self.has_predicates() {
            let age = in_line.map_or(u64::MAX, |waiter| self.waiters[waiter].age);
            chosen = self.accepting(tag, age).next().or(in_line);
        }
        chosen
            .map(|waiter| self.claim(waiter, tag, true, after))
            .is_some()
    }

    pub fn signal_where(
        &mut self,
        mut accepts: impl FnMut(&T) -> bool,
        after: &mut Aftermath<T>,
    ) -> usize {
        // `lines` is as long as it ever was, but `by_tag` shrinks. Its order is random.
        let mut lines = Vec::from_iter(self.by_tag.iter().copied());
        lines.sort_unstable();
        lines.retain(|&line| accepts(&self.lines[line].tag));
        let tags: Vec<_> = lines
            .into_iter()
            .map(|line| (line, self.lines[line].tag.clone()))
            .collect();
        let waiters = tags
            .iter()
            .flat_map(|(line, tag)| self.waiters_in(*line).map(move |w| (w, tag)));
        self.claim_oldest_first(waiters.collect(), after)
    }

    fn claim_oldest_first(
        &mut self,
        mut chosen: Vec<(WaiterKey, &T)>,
        after: &mut Aftermath<T>,
    ) -> usize {
        chosen.sort_by_key(|&(waiter, _)| self.waiters[waiter].age);
        chosen.dedup_by_key(|&mut (waiter, _)| waiter);
        chosen
            .iter()
            .for_each(|&(waiter, tag)| self.claim(waiter, tag, false, after));
        chosen.len()
    }

    fn claim(&mut self, waiter: WaiterKey, tag: &T, is_single: bool, after: &mut Aftermath<T>) {
        let delivery = Delivery {
            tag: tag.clone(),
            is_single,
        };
        self.unlist(waiter, after);
        let waiter = &mut self.waiters[waiter];
        waiter.delivery = Some(delivery);
        match after.first_waker {
            None => after.first_waker = waiter.waker.take(),
            Some(_) => after.rest().wakers.extend(waiter.waker.take()),
        }
    }

    fn remove_line(&mut self, line: usize) {
        let removed = self.lines.remove(line);
        if let Ok(entry) = self.by_tag.find_entry(removed.hash, |&other| other == line) {
            entry.remove();
        }
        let len = self.by_tag.len();
        if self.by_tag.capacity() > KEPT_WAITERS.max(8 * len) {
            self.by_tag
                .shrink_to(2 * len, |&line| self.lines[line].hash);
        }
    }

    /// Takes a waiter out of every line, and drops each line that this empties.
    fn unlist(&mut self, waiter: WaiterKey, after: &mut Aftermath<T>) {
        if self.has_predicates() {
            let removed = self.predicates.remove(&self.waiters[waiter].age);
            after
                .rest()
                .predicates
                .0
                .extend(removed.map(|(_, predicate)| predicate));
        }
        while let Some(place) = self.waiters[waiter].first_place {
            let Place {
                line,
                prev,
                next,
                sibling,
                ..
            } = self.places[place];
            self.places.remove(place);
            self.waiters[waiter].first_place = sibling;
            match (prev, next) {
                (None, None) => self.remove_line(line),
                (None, Some(next)) => {
                    (self.lines[line].head, self.places[next].prev) = (next, None)
                }
                (Some(prev), None) => {
                    (self.lines[line].tail, self.places[prev].next) = (prev, None)
                }
                (Some(before), Some(behind)) => {
                    (self.places[before].next, self.places[behind].prev) = (next, prev);
                }
            }
        }
    }
}
