//! Atomic operations that are compiled as the user's are, to show that the compiler instruments them.

#![no_std]

pub mod protocol;

use core::sync::atomic::Ordering::{Release, SeqCst};
use core::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

/// The operations that each probe makes.
pub const OPERATIONS: u32 = 4;

macro_rules! probe {
    ($type:ty) => {
        || {
            static VALUE: $type = <$type>::new(0);
            let value = core::hint::black_box(&VALUE);
            value.store(value.load(SeqCst), SeqCst);
            let _ = value.compare_exchange(value.fetch_add(1, SeqCst), 0, SeqCst, SeqCst);
        }
    };
}

/// One for each width, from 8 bits to 64.
pub static PROBES: [fn(); 4] = [
    probe!(AtomicU8),
    probe!(AtomicU16),
    probe!(AtomicU32),
    probe!(AtomicU64),
];

/// Writes the first of `words`, copies three others to its end, and stores to `flag` with `Release`.
#[inline(never)]
pub fn probe_memory(words: &mut [u64; 8], flag: &AtomicU8) {
    let (first, rest) = words.split_at_mut(5);
    first[0] = 1;
    rest.copy_from_slice(&first[2..]);
    flag.store(1, Release);
}
