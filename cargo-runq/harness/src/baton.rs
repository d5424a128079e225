//! The right to run, which one thread has at a time. The rules are in the crate's root.

use std::cell::Cell;
use std::ffi::{c_int, c_long};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use crate::protocol::Field;
use crate::real::system_call;
use crate::shared_file;

thread_local! {
    /// False while the thread waits, so that a signal's handler on it reaches nothing.
    static IS_HELD: Cell<bool> = const { Cell::new(false) };
    static KERNEL_ID: Cell<u64> = const { Cell::new(0) };
}

/// One thread's baton. It holds 1 from when it is given until its thread has seen that.
#[derive(Default)]
pub struct Baton(AtomicU32);

impl Baton {
    /// Lets its thread run. The caller touches nothing that threads share until its own `wait` ends.
    pub fn give(&self) {
        mark_held(false);
        self.0.store(1, Release);
        self.futex(libc::FUTEX_WAKE, 1);
    }

    /// Blocks its thread until it is given.
    pub fn wait(&self) {
        self.park();
        mark_held(true);
    }

    /// Like `wait`, for a thread that has left the schedule and does not come back to it.
    pub fn park(&self) {
        // futex(2): a wait may end for a signal, or for no reason.
        while self.0.swap(0, Acquire) == 0 {
            self.futex(libc::FUTEX_WAIT, 0);
        }
    }

    fn futex(&self, operation: c_int, value: c_long) {
        let operation = c_long::from(operation | libc::FUTEX_PRIVATE_FLAG);
        // SAFETY: the word is aligned and outlives the call, and a null timeout means none.
        unsafe { system_call(libc::SYS_futex, [self.0.as_ptr() as _, operation, value]) };
    }
}

/// For the only thread of a new fork.
pub fn take_first() {
    // That was the id of the parent's thread.
    KERNEL_ID.set(0);
    mark_held(true);
}

/// Whether the calling thread holds its baton.
#[inline]
pub fn is_held() -> bool {
    IS_HELD.get()
}

/// Also tells the command which thread to watch, in case it blocks in the kernel.
pub fn mark_held(is_held: bool) {
    IS_HELD.set(is_held);
    shared_file::set(Field::Thread, if is_held { kernel_id() } else { 0 });
}

/// Runs `body` as if the calling thread were in no schedule.
#[inline]
pub fn outside_schedule<T>(body: impl FnOnce() -> T) -> T {
    let was_held = IS_HELD.replace(false);
    let result = body();
    IS_HELD.set(was_held);
    result
}

pub fn kernel_id() -> u64 {
    if KERNEL_ID.get() == 0 {
        // SAFETY: this call takes no argument.
        KERNEL_ID.set(unsafe { system_call(libc::SYS_gettid, []) } as u64);
    }
    KERNEL_ID.get()
}
