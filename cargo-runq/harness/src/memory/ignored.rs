//! The chunks whose plain accesses never reach the harness. Most accesses are to a thread's
//! temporaries, and the entries turn those away in a few instructions.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use runq_probe::protocol::{CHUNK, Ignored};

#[allow(unsafe_code)]
// SAFETY: the entries define it, with this type.
unsafe extern "C" {
    safe static __runq_ignored: Ignored;
}

#[inline]
fn place(address: usize) -> &'static AtomicUsize {
    &__runq_ignored[address / CHUNK % __runq_ignored.len()]
}

#[inline]
pub fn add(address: usize) {
    place(address).store(address / CHUNK, Relaxed);
}

pub fn remove(address: usize) {
    place(address).store(0, Relaxed);
}

pub fn clear() {
    for place in &__runq_ignored {
        place.store(0, Relaxed);
    }
}
