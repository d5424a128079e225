//! Passes on to the process what only `--weak-memory` needs to see: plain accesses, orderings,
//! allocations, and the locks of C code.

use std::ffi::{c_int, c_void};
use std::hint::black_box;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicUsize};

use libc::{pthread_mutex_t, pthread_rwlock_t, sem_t};
use runq_exec_core::seam::{Observed, set_observer};
use runq_exec_search::model::{AccessKind, Ordering};
use runq_probe::protocol::{Kind, MemoryHook};

use crate::callers::{Frame, with_own_frame};
use crate::current::{process, with_process};
use crate::protocol::{UNSEEN_ACCESSES, UNSEEN_ALLOCATIONS};
use crate::real::{real, simulate};

/// glibc gives a larger block a mapping of its own, whose addresses anything may get once it is freed.
const LARGEST_IN_HEAP: usize = 128 << 10;

// SAFETY: the entries define it, with this type.
unsafe extern "C" {
    safe static __runq_memory_hook: AtomicPtr<()>;
}

static HAS_ALLOCATED: AtomicBool = AtomicBool::new(false);

/// Gives the bits that say what cannot be seen.
pub fn install() -> u8 {
    static WORDS: AtomicUsize = AtomicUsize::new(0);
    static SEEN: AtomicU8 = AtomicU8::new(0);
    extern "C" fn note(
        kind: Kind,
        address: usize,
        size: usize,
        ordering: u32,
        _: u64,
        new: u64,
    ) -> u64 {
        let bit = match (kind, address.wrapping_sub(WORDS.load(Relaxed)), size) {
            (Kind::Write, 0, 8) => 1,
            (Kind::Read, 16, 24) => 2,
            (Kind::Write, 40, 24) => 4,
            (Kind::Store, _, 1) if ordering == Ordering::Release as u32 => 8,
            _ => 0,
        };
        SEEN.fetch_or(bit, Relaxed);
        new
    }
    HAS_ALLOCATED.store(false, Relaxed);
    let mut words = black_box(Box::new([0; 8]));
    let unseen = if HAS_ALLOCATED.load(Relaxed) {
        0
    } else {
        UNSEEN_ALLOCATIONS
    };
    WORDS.store(words.as_ptr().addr(), Relaxed);
    __runq_memory_hook.store(note as MemoryHook as _, Relaxed);
    runq_probe::probe_memory(&mut words, &AtomicU8::new(0));
    __runq_memory_hook.store(hook as MemoryHook as _, Relaxed);
    unseen
        | if SEEN.load(Relaxed) == 15 {
            0
        } else {
            UNSEEN_ACCESSES
        }
}

extern "C" fn hook(
    kind: Kind,
    address: usize,
    size: usize,
    ordering: u32,
    old: u64,
    new: u64,
) -> u64 {
    let range = address..address + size;
    if !matches!(kind, Kind::Read | Kind::Write) {
        return with_own_frame(|frame| after_atomic(kind, range, ordering, old, new, frame));
    } else if let Some(process) = process() {
        with_own_frame(|frame| process.before_access(range, matches!(kind, Kind::Write), frame));
    }
    0
}

#[inline(never)]
fn after_atomic(
    kind: Kind,
    range: Range<usize>,
    ordering: u32,
    old: u64,
    new: u64,
    frame: &Frame,
) -> u64 {
    use Ordering::{AcqRel, Acquire, Release, SeqCst};
    let ordering =
        [Ordering::Relaxed, Acquire, Acquire, Release, AcqRel, SeqCst][ordering as usize];
    let kind = match kind {
        Kind::Load => AccessKind::Load(ordering),
        Kind::Store => AccessKind::Store(ordering),
        Kind::Update => AccessKind::Update(ordering),
        Kind::FailedExchange => AccessKind::FailedExchange(ordering),
        Kind::Read | Kind::Write | Kind::Fence => {
            with_process(|process| process.after_fence(ordering));
            return 0;
        }
    };
    with_process(|it| it.after_operation(kind, range, old, new, frame)).unwrap_or(new)
}

/// The calling thread has just begun, perhaps on the stack of one that has ended.
pub fn begin_thread() {
    thread_local!(static EARLIER: std::cell::Cell<Option<fn(Observed)>> = const { std::cell::Cell::new(None) });
    EARLIER.set(set_observer(Some(|observed| {
        with_process(|process| process.note_waker());
        EARLIER.get().inspect(|earlier| earlier(observed));
    })));
    let (mut start, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the first call fills the attributes, and the last frees what they hold.
    unsafe {
        let mut attributes = std::mem::zeroed();
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
            libc::pthread_attr_getstack(&attributes, &mut start, &mut size);
            libc::pthread_attr_destroy(&mut attributes);
        }
    }
    with_process(|process| process.note_stack(start.addr()..start.addr() + size));
}

fn forget(start: *mut c_void, size: usize) {
    with_process(|process| process.forget_accesses(start.addr()..start.addr() + size));
}

/// # Safety
/// `block` is null, or has just been allocated on the program's heap.
pub unsafe fn allocated(block: *mut c_void) -> *mut c_void {
    HAS_ALLOCATED.store(true, Relaxed);
    // SAFETY: the caller says so.
    forget(block, unsafe { libc::malloc_usable_size(block) });
    block
}

/// # Safety
/// `block` is null, or one of the program's that has not been freed yet.
#[inline(always)]
pub unsafe fn freeing(block: *mut c_void) {
    // SAFETY: the caller says so.
    let range = block.addr()..block.addr() + unsafe { libc::malloc_usable_size(block) };
    with_own_frame(|frame| {
        with_process(|process| {
            process.before_free(range.clone(), frame);
            if range.len() >= LARGEST_IN_HEAP {
                process.forget_accesses(range);
            }
        })
    });
}

macro_rules! ordering {
    ($($type:ty: $($name:ident)*;)*) => {$($(
        simulate! {
            fn $name(lock: *mut $type) -> c_int {
                // Not `with_process`, which would undo the `errno` of a semaphore's call.
                process().map(|process| process.ordered(|| real!($name(lock))))
            }
        }
    )*)*};
}

ordering! {
    pthread_mutex_t: pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock;
    pthread_rwlock_t: pthread_rwlock_rdlock pthread_rwlock_tryrdlock pthread_rwlock_unlock;
    pthread_rwlock_t: pthread_rwlock_wrlock pthread_rwlock_trywrlock;
    sem_t: sem_wait sem_trywait sem_post;
}

simulate! {
    fn munmap(start: *mut c_void, size: usize) -> c_int {
        forget(start, size);
        None
    }

    fn aligned_alloc(alignment: usize, size: usize) -> *mut c_void {
        Some(allocated(real!(aligned_alloc(alignment, size))))
    }

    fn memalign(alignment: usize, size: usize) -> *mut c_void {
        Some(allocated(real!(memalign(alignment, size))))
    }
}
