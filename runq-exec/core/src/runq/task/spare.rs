//! The memory of cells. While a thread runs an executor, it keeps those that it frees for reuse,
//! up to as many bytes as it has had to allocate. So a thread that only frees keeps none.
//!
//! Each block comes from the global allocator with its cell's own layout. So it does not matter
//! which thread frees it, or whether that thread keeps any.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ptr::NonNull;

use crate::sync::per_thread;

/// The most bytes that a thread keeps after a [`trim`].
const LIMIT: usize = 256 * 1024;
/// The alignment of the blocks that are kept, and the step between their sizes.
const ALIGN: usize = 8;
/// Beside the filling of a block of this size, the allocator costs little.
const TOO_LARGE: usize = 512;
/// A checker sees a use after free only if the memory is really freed. So under one, only a few
/// sizes are kept, for it to check this file with. Loom has nothing to check here.
const SMALLEST: usize = if cfg!(runq_loom) {
    TOO_LARGE
} else if cfg!(any(runq_asan, fuzzing, miri)) {
    TOO_LARGE - 4 * ALIGN
} else {
    ALIGN
};

/// The first of some unused blocks of one size. Each starts with the link to the next.
type Link = Option<NonNull<u8>>;

struct Spare {
    lists: [Cell<Link>; TOO_LARGE / ALIGN],
    /// The bytes that the lists may hold. Zero unless `is_keeping`.
    capacity: Cell<usize>,
    /// What is left of that.
    room: Cell<usize>,
    is_keeping: Cell<bool>,
}

per_thread! {
    static SPARE: Spare = Spare {
        lists: [const { Cell::new(None) }; TOO_LARGE / ALIGN],
        capacity: Cell::new(0),
        room: Cell::new(0),
        is_keeping: Cell::new(false),
    };
}

impl Spare {
    #[inline]
    fn pop(&self, size: usize) -> Link {
        let list = &self.lists[size / ALIGN];
        let block = list.get()?;
        // SAFETY: a block on a list is that list's alone, and `push` wrote a link at its start.
        list.set(unsafe { block.cast::<Link>().read() });
        self.room.set(self.room.get() + size);
        Some(block)
    }

    /// Makes room for a block that is being allocated.
    #[inline]
    fn grow(&self, size: usize) {
        if self.is_keeping.get()
            && let Some(capacity) = self.capacity.get().checked_add(size)
        {
            self.capacity.set(capacity);
            self.room.set(self.room.get() + size);
        }
    }

    /// False if there is no room.
    ///
    /// # Safety
    /// The caller gives up `block`, which was allocated with `size` and `ALIGN`.
    #[inline]
    unsafe fn push(&self, block: NonNull<u8>, size: usize) -> bool {
        let Some(room) = self.room.get().checked_sub(size) else {
            return false;
        };
        self.room.set(room);
        let next = self.lists[size / ALIGN].replace(Some(block));
        // SAFETY: the block is ours, and its size and alignment are at least a pointer's.
        unsafe { block.cast::<Link>().write(next) };
        true
    }

    fn free_all(&self) {
        let mut size = 0;
        while self.room.get() < self.capacity.get() {
            size += ALIGN;
            while let Some(block) = self.pop(size) {
                // SAFETY: the block is ours, and was allocated with this layout, so that is valid.
                unsafe {
                    let layout = Layout::from_size_align_unchecked(size, ALIGN);
                    alloc::dealloc(block.as_ptr(), layout);
                }
            }
        }
        self.capacity.set(0);
        self.room.set(0);
    }
}

const fn is_reused<T>() -> bool {
    align_of::<T>() == ALIGN && size_of::<T>() >= SMALLEST && size_of::<T>() < TOO_LARGE
}

/// Uninitialised room for a `T`.
#[inline]
pub(super) fn allocate<T>() -> NonNull<T> {
    if const { is_reused::<T>() } {
        match SPARE.with(|spare| spare.pop(size_of::<T>())) {
            Some(block) => return block.cast(),
            None => SPARE.with(|spare| spare.grow(size_of::<T>())),
        }
    }
    NonNull::from(Box::leak(Box::<T>::new_uninit())).cast()
}

/// Drops nothing.
///
/// # Safety
/// The caller gives up `block`, which came from `allocate::<T>` on any thread. `T` has a size.
#[inline]
pub(super) unsafe fn free<T>(block: NonNull<T>) {
    let block = block.cast();
    // SAFETY: the block has the layout of a `T`, and `is_reused` has checked its alignment.
    let keep = |spare: &Spare| unsafe { spare.push(block, size_of::<T>()) };
    if !(const { is_reused::<T>() } && SPARE.with(|spare| keep(spare))) {
        // SAFETY: the global allocator gave the block with this layout, and no list has it.
        unsafe { alloc::dealloc(block.as_ptr(), Layout::new::<T>()) };
    }
}

/// Starts afresh if the thread may be keeping much. That also ends sizes that are no longer used.
pub(in crate::runq) fn trim() {
    SPARE.with(|spare| {
        if spare.capacity.get() > LIMIT {
            spare.free_all();
        }
    });
}

/// Has the thread keep cells for reuse. Dropping the outermost of these frees them.
pub(crate) struct KeepCells {
    is_outermost: bool,
}

impl KeepCells {
    pub(crate) fn begin() -> Self {
        let is_outermost = !SPARE.with(|spare| spare.is_keeping.replace(true));
        Self { is_outermost }
    }
}

impl Drop for KeepCells {
    fn drop(&mut self) {
        if self.is_outermost {
            SPARE.with(|spare| {
                spare.free_all();
                spare.is_keeping.set(false);
            });
        }
    }
}
