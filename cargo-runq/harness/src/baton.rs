//! The right to run, which one thread has at a time. The rules are in the crate's root.

use std::cell::Cell;
use std::ffi::{c_int, c_long};
use std::rc::Rc;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use crate::mailbox::MAILBOX;
use crate::process::{Baton, Process};
use crate::protocol::Field;
use crate::real::{errno, set_errno, system_call};

struct Shared(Rc<Process>);

// SAFETY: only `with_process` reaches it, and only on the thread that holds its baton (rule 1).
unsafe impl Sync for Shared {}
// SAFETY: as for `Sync`. It is never dropped.
unsafe impl Send for Shared {}

static PROCESS: OnceLock<Shared> = OnceLock::new();

thread_local! {
    /// False while the thread waits, so that a signal's handler on it reaches nothing.
    static HOLDS: Cell<bool> = const { Cell::new(false) };
    static KERNEL_ID: Cell<u64> = const { Cell::new(0) };
}

/// Gives the first baton to the calling thread, which is the only one.
pub fn begin(process: Rc<Process>) {
    PROCESS.get_or_init(|| Shared(process));
    // That was the id of the process that has forked.
    KERNEL_ID.set(0);
    mark_running(true);
}

/// Runs `body` if the calling thread is in a schedule. It leaves `errno` as it was.
#[inline]
pub fn with_process<T>(body: impl FnOnce(&Rc<Process>) -> T) -> Option<T> {
    let process = PROCESS.get().filter(|_| HOLDS.get())?;
    let before = errno();
    let result = body(&process.0);
    set_errno(before);
    Some(result)
}

/// Runs `body` as if the calling thread were in no schedule.
#[inline]
pub fn outside_schedule<T>(body: impl FnOnce() -> T) -> T {
    let holds = HOLDS.replace(false);
    let result = body();
    HOLDS.set(holds);
    result
}

pub fn kernel_id() -> u64 {
    if KERNEL_ID.get() == 0 {
        // SAFETY: this call takes no argument.
        KERNEL_ID.set(unsafe { system_call(libc::SYS_gettid, [0; 6]) } as u64);
    }
    KERNEL_ID.get()
}

/// Also tells the command which thread to watch, in case it blocks in the kernel.
pub fn mark_running(holds: bool) {
    HOLDS.set(holds);
    if let Some(mailbox) = MAILBOX.get() {
        mailbox.set(Field::Thread, if holds { kernel_id() } else { 0 });
    }
}

/// Holds 1 from when it is given until its thread has seen that.
#[derive(Default)]
pub struct ThreadBaton(AtomicU32);

impl ThreadBaton {
    /// Waits until it is given, and does not take the process.
    pub fn park(&self) {
        // futex(2): a wait may end for a signal, or for no reason.
        while self.0.swap(0, Acquire) == 0 {
            self.futex(libc::FUTEX_WAIT, 0);
        }
    }

    fn futex(&self, operation: c_int, value: c_long) {
        let operation = c_long::from(operation | libc::FUTEX_PRIVATE_FLAG);
        let arguments = [self.0.as_ptr() as c_long, operation, value, 0, 0, 0];
        // SAFETY: the word is aligned and outlives the call, and a null timeout means none.
        unsafe { system_call(libc::SYS_futex, arguments) };
    }
}

impl Baton for ThreadBaton {
    fn give(&self) {
        mark_running(false);
        self.0.store(1, Release);
        self.futex(libc::FUTEX_WAKE, 1);
    }

    fn wait(&self) {
        self.park();
        mark_running(true);
    }
}
