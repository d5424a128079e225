//! A second heap, for what the search itself allocates.
//!
//! That differs between a random run and its replay. On the program's heap it would move all that
//! comes after it, and some hashers take their seed from an address. The rules are in the crate's
//! root. Only a thread that holds its baton, or the only thread, gets a block from here or frees one.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use crate::accesses::{allocated, freeing};
use crate::baton::outside_schedule;
use crate::current::with_process;
use crate::processor::jump;
use crate::real::{next, real};

/// Only what is used takes memory. Past this, the program's heap is used.
const SIZE: usize = 1 << 30;
/// Each block is a power of two. It starts with its class, which is the exponent.
const HEADER: usize = 16;

static START: AtomicPtr<u8> = AtomicPtr::new(ptr::null_mut());
static USED: AtomicUsize = AtomicUsize::new(0);
/// For each class, a list of free blocks. Each holds the address of the next.
static FREE: [AtomicPtr<c_void>; 31] = [const { AtomicPtr::new(ptr::null_mut()) }; 31];
static IS_SETTING_UP: AtomicBool = AtomicBool::new(false);

/// Calls the program's own allocator, which is libc's unless another is preloaded. That may read the
/// clock with a lock held, where no other thread must run.
macro_rules! program_heap {
    ($($call:tt)*) => { outside_schedule(|| real!($($call)*)) };
}

// The names are weak, as a program may bring an allocator that replaces them all itself.
std::arch::global_asm!(
    ".weak malloc, calloc, posix_memalign, realloc, free",
    concat!(".type malloc, @function; malloc: ", jump!()),
    concat!(".type calloc, @function; calloc: ", jump!()),
    concat!(".type posix_memalign, @function; posix_memalign: ", jump!()),
    concat!(".type realloc, @function; realloc: ", jump!()),
    concat!(".type free, @function; free: ", jump!()),
    sym allocate, sym allocate_zeroed, sym allocate_aligned, sym reallocate, sym release,
);

/// Runs `body` on the second heap. The process has one thread.
pub fn set_up<T>(body: impl FnOnce() -> T) -> T {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: this makes a new mapping, which is never removed.
    let start = unsafe { libc::mmap(ptr::null_mut(), SIZE, access, kind, -1, 0) };
    if start != libc::MAP_FAILED {
        START.store(start.cast(), Relaxed);
    }
    IS_SETTING_UP.store(true, Relaxed);
    let result = body();
    IS_SETTING_UP.store(false, Relaxed);
    result
}

/// A block of the second heap, if it is the search that is allocating.
fn take_if_ours(size: usize) -> Option<*mut c_void> {
    let is_ours = IS_SETTING_UP.load(Relaxed) || with_process(|it| it.is_using_second_heap())?;
    is_ours.then(|| take(size))?
}

pub extern "C" fn allocate(size: usize) -> *mut c_void {
    // SAFETY: this has no precondition.
    take_if_ours(size).unwrap_or_else(|| unsafe { allocated(program_heap!(malloc(size))) })
}

extern "C" fn allocate_zeroed(count: usize, size: usize) -> *mut c_void {
    // Before glibc 2.34, `dlsym` calls this, and copes if it fails.
    thread_local!(static IS_INSIDE: Cell<bool> = const { Cell::new(false) });
    if let Some(block) = count.checked_mul(size).and_then(take_if_ours) {
        // SAFETY: the block has that many bytes.
        unsafe { block.write_bytes(0, count * size) };
        return block;
    } else if IS_INSIDE.replace(true) {
        return ptr::null_mut();
    }
    // SAFETY: the name is a C string.
    unsafe { next!(calloc) };
    IS_INSIDE.set(false);
    // SAFETY: this has no precondition.
    unsafe { allocated(program_heap!(calloc(count, size))) }
}

/// std asks for this where a block is smaller than its alignment, too.
unsafe extern "C" fn allocate_aligned(
    result: *mut *mut c_void,
    alignment: usize,
    size: usize,
) -> c_int {
    // SAFETY: `result` is writable, and the arguments are passed on (rule 3).
    unsafe {
        let Some(block) = (alignment <= HEADER).then(|| take_if_ours(size)).flatten() else {
            let error = program_heap!(posix_memalign(result, alignment, size));
            if error == 0 {
                allocated(result.read());
            }
            return error;
        };
        result.write(block);
    }
    0
}

fn take(size: usize) -> Option<*mut c_void> {
    let least = size.max(HEADER).checked_add(HEADER)?;
    let length = least.checked_next_power_of_two()?;
    let class = length.ilog2() as usize;
    let (start, used) = (START.load(Relaxed), USED.load(Relaxed));
    let block = FREE.get(class)?.load(Relaxed);
    // SAFETY: a free block is ours to read, and a new one lies within the mapping. All are aligned
    // to `HEADER`, as their lengths are multiples of it.
    unsafe {
        if !block.is_null() {
            FREE[class].store(block.cast::<*mut c_void>().read(), Relaxed);
            return Some(block);
        }
        (!start.is_null() && length <= SIZE - used).then_some(())?;
        USED.store(used + length, Relaxed);
        start.add(used).cast::<usize>().write(class);
        Some(start.add(used + HEADER).cast())
    }
}

/// `None` for a block of the program's.
///
/// # Safety
/// `block` is null or allocated.
unsafe fn class_of(block: *mut c_void) -> Option<usize> {
    let start = START.load(Relaxed);
    let is_ours = !start.is_null() && block.addr().wrapping_sub(start.addr()) < SIZE;
    // SAFETY: `take` has written the header.
    is_ours.then(|| unsafe { block.byte_sub(HEADER).cast::<usize>().read() })
}

unsafe extern "C" fn reallocate(block: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: `block` is null or allocated (rule 3). A new block is larger, and apart from it.
    unsafe {
        let Some(room) = class_of(block).map(|class| (1 << class) - HEADER) else {
            freeing(block);
            return allocated(program_heap!(realloc(block, size)));
        };
        if size <= room {
            return block;
        }
        let larger = take(size).unwrap_or_else(|| program_heap!(malloc(size)));
        if !larger.is_null() {
            larger.copy_from_nonoverlapping(block, room);
            release(block);
        }
        larger
    }
}

unsafe extern "C" fn release(block: *mut c_void) {
    // SAFETY: `block` is null or allocated (rule 3), and one of ours has room for a pointer.
    unsafe {
        match class_of(block) {
            None => {
                freeing(block);
                program_heap!(free(block))
            }
            // Not a `swap`, whose locked instruction is slow, as only one thread runs.
            Some(class) => {
                *block.cast() = FREE[class].load(Relaxed);
                FREE[class].store(block, Relaxed);
            }
        }
    }
}
