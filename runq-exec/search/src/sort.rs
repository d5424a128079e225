//! A sort that is quick to compile.

use std::collections::BinaryHeap;

/// Like the slice's method, which adds tens of kilobytes to a debug build for each place that calls
/// it. Every user compiles this crate, and little that it sorts is long.
pub fn sort_by_key<T, K: Ord>(items: &mut Vec<T>, key: fn(&T) -> K) {
    let (mut heap, mut unsorted) = (BinaryHeap::new(), Vec::new());
    for item in std::mem::take(items) {
        heap.push((key(&item), unsorted.len()));
        unsorted.push(Some(item));
    }
    for (_, place) in heap.into_sorted_vec() {
        items.push(unsorted[place].take().expect("each place comes once"));
    }
}
