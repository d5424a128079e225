//! The waiters of a tag table, and who a signal claims. The caller holds the table's lock.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::mem::{self, ManuallyDrop};
use std::task::Waker;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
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
    lists: Slab<WaitList<T>>,
    /// Indices of `lists`. Each list keeps its hash, so that removing it hashes nothing.
    by_tag: HashTable<usize>,
    hasher: RandomState,
    /// The list that was last waited on, unless it has gone since. Where tasks answer each other,
    /// the next signal is for its tag, and comparing that costs far less than hashing.
    latest_list: usize,
    /// One for each tag of each waiter.
    nodes: Slab<Node>,
    /// By the ids of their waiters, so oldest first.
    predicates: BTreeMap<u64, (WaiterKey, Predicate<T>)>,
    next_id: u64,
}

struct Waiter<T> {
    /// Counts up, so lower is older.
    id: u64,
    waker: Option<Waker>,
    first_node: Option<usize>,
    delivery: Option<Delivery<T>>,
}

pub(super) struct Delivery<T> {
    pub tag: T,
    /// From `signal_one`, so it must be handed on if it is not consumed.
    pub is_single: bool,
}

/// The waiters for one tag, oldest first. It is never empty.
struct WaitList<T> {
    tag: T,
    hash: u64,
    head: usize,
    tail: usize,
}

/// One waiter in one list.
#[derive(Clone, Copy)]
struct Node {
    waiter: WaiterKey,
    list: usize,
    prev: Option<usize>,
    next: Option<usize>,
    /// The same waiter's node in another list.
    sibling: Option<usize>,
}

/// What a change leaves to do once the lock is released. Dropping it wakes the wakers, so a panic
/// half-way through a signal loses no waiter that was already claimed.
pub(super) struct Deferred<T> {
    first_waker: Option<Waker>,
    /// Absent after most changes, which then cost nothing more. It is dropped by hand, because the
    /// compiler's code for that is a call even when it is absent.
    rest: ManuallyDrop<Option<Rest<T>>>,
}

struct Rest<T> {
    wakers: Vec<Waker>,
    predicates: DropEach<Predicate<T>>,
}

impl<T> Deferred<T> {
    #[inline]
    pub fn new() -> Self {
        Self {
            first_waker: None,
            rest: ManuallyDrop::new(None),
        }
    }

    fn rest(&mut self) -> &mut Rest<T> {
        self.rest.get_or_insert_with(|| Rest {
            wakers: Vec::new(),
            predicates: DropEach(Vec::new()),
        })
    }

    #[inline]
    fn wake_first(&mut self) {
        if let Some(first) = self.first_waker.take() {
            first.wake();
        }
    }

    #[cold]
    fn wake_first_and_rest(&mut self) {
        let _dropped_even_if_the_first_panics = self.rest.take();
        self.wake_first();
    }
}

impl<T> Drop for Deferred<T> {
    #[inline]
    fn drop(&mut self) {
        if self.rest.is_some() {
            self.wake_first_and_rest();
        } else {
            self.wake_first();
        }
    }
}

impl<T> Drop for Rest<T> {
    fn drop(&mut self) {
        wake_all(self.wakers.drain(..));
    }
}

impl<T> Table<T> {
    pub fn new() -> Self {
        Self {
            waiters: Slab::new(),
            lists: Slab::new(),
            by_tag: HashTable::new(),
            hasher: RandomState::new(),
            latest_list: 0,
            nodes: Slab::new(),
            predicates: BTreeMap::new(),
            next_id: 0,
        }
    }

    pub fn has_predicates(&self) -> bool {
        !self.predicates.is_empty()
    }

    pub fn add_waiter(&mut self) -> WaiterKey {
        self.next_id += 1;
        let id = self.next_id;
        self.waiters.insert(Waiter {
            id,
            waker: None,
            first_node: None,
            delivery: None,
        })
    }

    pub fn add_predicate(&mut self, waiter: WaiterKey, predicate: Predicate<T>) {
        self.predicates
            .insert(self.waiters[waiter].id, (waiter, predicate));
    }

    /// Returns the waker that it replaces.
    pub fn set_waker(&mut self, waiter: WaiterKey, waker: Waker) -> Option<Waker> {
        self.waiters[waiter].waker.replace(waker)
    }

    /// If the waiter has been claimed, forgets it and returns what was delivered.
    #[inline]
    pub fn take_delivery(&mut self, waiter: WaiterKey) -> Option<Delivery<T>> {
        let delivery = self.waiters[waiter].delivery.take()?;
        // The claim took its waker, so none is dropped under the lock.
        self.forget(waiter);
        Some(delivery)
    }

    #[inline]
    fn forget(&mut self, waiter: WaiterKey) {
        self.waiters.remove(waiter);
        if self.waiters.is_empty() {
            self.give_memory_back();
        }
    }

    #[inline(never)]
    fn give_memory_back(&mut self) {
        if self.waiters.capacity().max(self.nodes.capacity()) > KEPT_WAITERS {
            *self = Self::new();
        }
    }

    /// The waiters, with ids below `id`, whose predicates accept `tag`.
    fn accepting(&mut self, tag: &T, id: u64) -> impl Iterator<Item = WaiterKey> {
        let older = self.predicates.range_mut(..id);
        older.filter_map(move |(_, (waiter, accepts))| accepts(tag).then_some(*waiter))
    }

    fn waiters_in(&self, list: usize) -> impl Iterator<Item = WaiterKey> {
        let nodes = std::iter::successors(Some(self.lists[list].head), |&at| self.nodes[at].next);
        nodes.map(|at| self.nodes[at].waiter)
    }
}

impl<T: Eq + Hash + Clone> Table<T> {
    #[inline]
    fn list_of(&self, tag: &T) -> Option<usize> {
        let latest = self.lists.get(self.latest_list);
        if latest.is_some_and(|list| list.tag == *tag) {
            return Some(self.latest_list);
        }
        let is_for_tag = |&list: &usize| self.lists[list].tag == *tag;
        self.by_tag
            .find(self.hasher.hash_one(tag), is_for_tag)
            .copied()
    }

    pub fn add_tag(&mut self, waiter: WaiterKey, tag: T) {
        let node = self.nodes.vacant_key();
        let hash = self.hasher.hash_one(&tag);
        let lists = &mut self.lists;
        let is_for_tag = |&list: &usize| lists[list].tag == tag;
        let (list, prev) = match self
            .by_tag
            .entry(hash, is_for_tag, |&list| lists[list].hash)
        {
            Entry::Occupied(entry) => {
                let list = *entry.get();
                let prev = mem::replace(&mut lists[list].tail, node);
                self.nodes[prev].next = Some(node);
                (list, Some(prev))
            }
            Entry::Vacant(entry) => {
                let list = lists.insert(WaitList {
                    tag,
                    hash,
                    head: node,
                    tail: node,
                });
                entry.insert(list);
                (list, None)
            }
        };
        self.latest_list = list;
        let sibling = self.waiters[waiter].first_node.replace(node);
        self.nodes.insert(Node {
            waiter,
            list,
            prev,
            next: None,
            sibling,
        });
    }

    /// Forgets a waiter. Returns what was delivered to it, and its waker.
    pub fn remove(
        &mut self,
        waiter: WaiterKey,
        deferred: &mut Deferred<T>,
    ) -> (Option<Delivery<T>>, Option<Waker>) {
        if let Some(delivery) = self.take_delivery(waiter) {
            return (Some(delivery), None);
        }
        self.unlist(waiter, deferred);
        let waker = self.waiters[waiter].waker.take();
        self.forget(waiter);
        (None, waker)
    }

    pub fn signal(&mut self, tag: &T, deferred: &mut Deferred<T>) -> usize {
        let list = self.list_of(tag);
        if !self.has_predicates() {
            let mut count = 0;
            // Claiming a list's last waiter removes the list.
            while let Some(list) = list.and_then(|list| self.lists.get(list)) {
                self.claim(self.nodes[list.head].waiter, tag, false, deferred);
                count += 1;
            }
            return count;
        }
        let mut chosen: Vec<_> = self
            .accepting(tag, u64::MAX)
            .map(|waiter| (waiter, tag))
            .collect();
        chosen.extend(
            list.iter()
                .flat_map(|&list| self.waiters_in(list))
                .map(|waiter| (waiter, tag)),
        );
        self.claim_oldest_first(chosen, deferred)
    }

    pub fn signal_one(&mut self, tag: &T, deferred: &mut Deferred<T>) -> bool {
        let in_list = self
            .list_of(tag)
            .map(|list| self.nodes[self.lists[list].head].waiter);
        let mut chosen = in_list;
        if self.has_predicates() {
            let id = in_list.map_or(u64::MAX, |waiter| self.waiters[waiter].id);
            chosen = self.accepting(tag, id).next().or(in_list);
        }
        chosen
            .map(|waiter| self.claim(waiter, tag, true, deferred))
            .is_some()
    }

    pub fn signal_where(
        &mut self,
        mut accepts: impl FnMut(&T) -> bool,
        deferred: &mut Deferred<T>,
    ) -> usize {
        // `lists` is as long as it ever was, but `by_tag` shrinks. Its order is random.
        let mut lists = Vec::from_iter(self.by_tag.iter().copied());
        lists.sort_unstable();
        lists.retain(|&list| accepts(&self.lists[list].tag));
        let tags: Vec<_> = lists
            .into_iter()
            .map(|list| (list, self.lists[list].tag.clone()))
            .collect();
        let waiters = tags
            .iter()
            .flat_map(|(list, tag)| self.waiters_in(*list).map(move |w| (w, tag)));
        self.claim_oldest_first(waiters.collect(), deferred)
    }

    fn claim_oldest_first(
        &mut self,
        mut chosen: Vec<(WaiterKey, &T)>,
        deferred: &mut Deferred<T>,
    ) -> usize {
        chosen.sort_by_key(|&(waiter, _)| self.waiters[waiter].id);
        chosen.dedup_by_key(|&mut (waiter, _)| waiter);
        chosen
            .iter()
            .for_each(|&(waiter, tag)| self.claim(waiter, tag, false, deferred));
        chosen.len()
    }

    #[inline(always)]
    fn claim(&mut self, waiter: WaiterKey, tag: &T, is_single: bool, deferred: &mut Deferred<T>) {
        let delivery = Delivery {
            tag: tag.clone(),
            is_single,
        };
        self.unlist(waiter, deferred);
        let waiter = &mut self.waiters[waiter];
        waiter.delivery = Some(delivery);
        match deferred.first_waker {
            None => deferred.first_waker = waiter.waker.take(),
            Some(_) => deferred.rest().wakers.extend(waiter.waker.take()),
        }
    }

    #[inline(always)]
    fn remove_list(&mut self, list: usize) {
        let removed = self.lists.remove(list);
        if let Ok(entry) = self.by_tag.find_entry(removed.hash, |&other| other == list) {
            entry.remove();
        }
        let len = self.by_tag.len();
        if self.by_tag.capacity() > KEPT_WAITERS.max(8 * len) {
            self.by_tag
                .shrink_to(2 * len, |&list| self.lists[list].hash);
        }
    }

    #[inline(never)]
    fn remove_predicate(&mut self, waiter: WaiterKey, deferred: &mut Deferred<T>) {
        let removed = self.predicates.remove(&self.waiters[waiter].id);
        let predicate = removed.map(|(_, predicate)| predicate);
        deferred.rest().predicates.0.extend(predicate);
    }

    /// Takes a waiter out of every list, and drops each list that this empties.
    #[inline(always)]
    fn unlist(&mut self, waiter: WaiterKey, deferred: &mut Deferred<T>) {
        if self.has_predicates() {
            self.remove_predicate(waiter, deferred);
        }
        while let Some(node) = self.waiters[waiter].first_node {
            let Node {
                list,
                prev,
                next,
                sibling,
                ..
            } = self.nodes.remove(node);
            self.waiters[waiter].first_node = sibling;
            match (prev, next) {
                (None, None) => self.remove_list(list),
                (None, Some(next)) => (self.lists[list].head, self.nodes[next].prev) = (next, None),
                (Some(prev), None) => (self.lists[list].tail, self.nodes[prev].next) = (prev, None),
                (Some(before), Some(behind)) => {
                    (self.nodes[before].next, self.nodes[behind].prev) = (next, prev);
                }
            }
        }
    }
}
