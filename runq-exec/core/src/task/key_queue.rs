//! A queue of keys, any of which can be taken by its place.

use std::collections::VecDeque;
use std::mem;

/// Up to this many keys, closing a gap is cheaper than counting around it.
const FEW: usize = 256;

#[derive(Default)]
pub(super) struct KeyQueue {
    /// Comes before `newer`. Only a search, which takes keys from the middle, puts any here.
    older: Option<Box<Counted>>,
    newer: VecDeque<usize>,
}

impl KeyQueue {
    #[inline]
    pub fn len(&self) -> usize {
        self.older.as_ref().map_or(0, |older| older.len) + self.newer.len()
    }

    #[inline]
    pub fn push(&mut self, key: usize) {
        self.newer.push_back(key);
    }

    /// Takes the key that has `place` others before it.
    #[inline]
    pub fn take(&mut self, place: usize) -> Option<usize> {
        if self.older.is_some() || (place > 0 && self.newer.len() > FEW) {
            return self.take_counted(place);
        }
        self.newer.remove(place)
    }

    #[cold]
    fn take_counted(&mut self, place: usize) -> Option<usize> {
        let older = self.older.get_or_insert_default();
        self.newer.drain(..).for_each(|key| older.push(key));
        let key = older.take(place);
        if 2 * older.len < older.keys.len() {
            self.newer
                .extend(mem::take(&mut older.keys).into_iter().flatten());
            self.older = None;
        }
        key
    }
}

/// Keys with gaps, and a Fenwick tree that counts them.
#[derive(Default)]
struct Counted {
    keys: Vec<Option<usize>>,
    /// `counts[end - 1]` is the number of keys in `keys[end - span(end)..end]`.
    counts: Vec<usize>,
    len: usize,
}

fn span(end: usize) -> usize {
    1 << end.trailing_zeros()
}

impl Counted {
    fn push(&mut self, key: usize) {
        let end = self.keys.len() + 1;
        let parts = (0..end.trailing_zeros()).map(|bit| self.counts[end - (1 << bit) - 1]);
        self.counts.push(1 + parts.sum::<usize>());
        self.keys.push(Some(key));
        self.len += 1;
    }

    fn take(&mut self, mut place: usize) -> Option<usize> {
        let mut index = 0;
        for bit in (0..=self.keys.len().checked_ilog2()?).rev() {
            if let Some(&count) = self.counts.get(index + (1 << bit) - 1)
                && count <= place
            {
                place -= count;
                index += 1 << bit;
            }
        }
        let key = self.keys.get_mut(index)?.take();
        let mut end = index + 1;
        while let Some(count) = self.counts.get_mut(end - 1) {
            *count -= 1;
            end += span(end);
        }
        self.len -= 1;
        key
    }
}

#[cfg(all(test, not(runq_loom)))]
mod tests {
    use super::*;
    use crate::rng::Rng;

    #[test]
    fn a_place_means_what_it_does_in_a_plain_list() {
        let (mut queue, mut list, rng) = (KeyQueue::default(), Vec::new(), Rng::new());
        for key in 0..20_000 {
            if key < 3000 || list.is_empty() || rng.below(5) < 2 {
                queue.push(key);
                list.push(key);
            } else {
                let place = rng.below(list.len() as u32) as usize;
                assert_eq!(queue.take(place), Some(list.remove(place)));
            }
            assert_eq!(queue.len(), list.len());
        }
    }
}
