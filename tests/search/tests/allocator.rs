//! A correct test that sees whatever the search allocates on its thread.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

thread_local!(static ALLOCATIONS: Cell<u32> = const { Cell::new(0) });

struct Counting;

// SAFETY: it passes each call on.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as in `alloc`.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// It fails only in a schedule that preempts it between its two readings.
#[test]
fn adding_allocates_little() {
    static SUM: AtomicU32 = AtomicU32::new(0);
    let add = || {
        SUM.fetch_add(1, SeqCst);
        let before = ALLOCATIONS.get();
        SUM.fetch_add(1, SeqCst);
        assert!(ALLOCATIONS.get() - before < 4);
    };
    std::thread::scope(|scope| _ = [scope.spawn(add), scope.spawn(add)]);
}
