//! Measures each thread's use of the heap, so that tests running in parallel do not disturb each other.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

thread_local! {
    static TOTALS: Cell<HeapUse> = const { Cell::new(HeapUse::NONE) };
}

static PROCESS_BYTES: AtomicIsize = AtomicIsize::new(0);

/// The system allocator, counted. Install it with `#[global_allocator]`.
pub struct CountingAllocator;

impl CountingAllocator {
    /// Bytes allocated less bytes freed, by all threads together.
    pub fn process_bytes() -> isize {
        PROCESS_BYTES.load(Relaxed)
    }
}

/// What one thread did with the heap over a stretch of code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HeapUse {
    /// Allocations and reallocations.
    pub allocations: usize,
    /// Bytes allocated less bytes freed, at the end.
    pub live_bytes: isize,
    /// The most that `live_bytes` ever was.
    pub peak_bytes: isize,
}

impl HeapUse {
    const NONE: Self = Self {
        allocations: 0,
        live_bytes: 0,
        peak_bytes: 0,
    };

    /// Measures `work` on this thread. Calls do not nest.
    ///
    /// # Panics
    ///
    /// If [`CountingAllocator`] is not the global allocator.
    pub fn of(work: impl FnOnce()) -> Self {
        TOTALS.set(Self::NONE);
        drop(std::hint::black_box(Box::new(0_u8)));
        let probe = TOTALS.replace(Self::NONE);
        assert_eq!(probe.allocations, 1, "CountingAllocator is not installed");
        work();
        Self::so_far()
    }

    /// Inside [`of`](Self::of), what it has measured until now.
    pub fn so_far() -> Self {
        TOTALS.get()
    }
}

fn record(allocations: usize, bytes: isize) {
    PROCESS_BYTES.fetch_add(bytes, Relaxed);
    let mut totals = TOTALS.get();
    totals.allocations += allocations;
    totals.live_bytes += bytes;
    totals.peak_bytes = totals.peak_bytes.max(totals.live_bytes);
    TOTALS.set(totals);
}

// SAFETY: every request goes to `System` unchanged, and `record` neither allocates nor unwinds.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        record(1, layout.size() as isize);
        // SAFETY: the caller's promises are the ones that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        record(0, -(layout.size() as isize));
        // SAFETY: as in `alloc`; the block came from `System`.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        record(1, new_size as isize - layout.size() as isize);
        // SAFETY: as in `alloc`; the block came from `System`.
        unsafe { System.realloc(block, layout, new_size) }
    }
}
