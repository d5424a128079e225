//! The processors that a schedule sees. They are the same on any machine, so that a token replays.

use std::cell::Cell;
use std::ffi::{c_int, c_long};

use libc::{cpu_set_t, pid_t, pthread_t};

use crate::real::{real, simulate, status_of, system_call};
use crate::shared_file::is_search;

const COUNT: u8 = 4;
const ALL: u8 = (1 << COUNT) - 1;

thread_local! {
    /// A bit for each that the thread may use.
    static ALLOWED: Cell<u8> = const { Cell::new(ALL) };
}

unsafe extern "C" {
    /// libc's `sysconf`. An allocator may ask before `dlsym` can be called.
    safe fn __sysconf(name: c_int) -> c_long;
}

fn is_simulated(size: usize) -> bool {
    is_search() && size > 0
}

/// This and `set` return an error number or zero. They keep only the calling thread's own set.
///
/// # Safety
/// `size` bytes at `set`, which are more than none, are writable.
unsafe fn get(is_own: bool, size: usize, set: *mut cpu_set_t) -> c_int {
    // SAFETY: the caller says so.
    unsafe {
        set.cast::<u8>().write_bytes(0, size);
        *set.cast() = if is_own { ALLOWED.get() } else { ALL };
    }
    0
}

/// # Safety
/// A byte at `set` is readable.
unsafe fn set(is_own: bool, set: *const cpu_set_t) -> c_int {
    // SAFETY: the caller says so.
    match unsafe { set.cast::<u8>().read() } & ALL {
        0 => return libc::EINVAL,
        allowed if is_own => ALLOWED.set(allowed),
        _ => {}
    }
    0
}

fn is_own_id(thread: pid_t) -> bool {
    thread == 0 || thread as u64 == crate::baton::kernel_id()
}

simulate! {
    fn sched_getaffinity(thread: pid_t, size: usize, mask: *mut cpu_set_t) -> c_int {
        is_simulated(size).then(|| get(is_own_id(thread), size, mask))
    }

    fn sched_setaffinity(thread: pid_t, size: usize, mask: *const cpu_set_t) -> c_int {
        is_simulated(size).then(|| status_of(set(is_own_id(thread), mask)))
    }

    fn pthread_getaffinity_np(thread: pthread_t, size: usize, mask: *mut cpu_set_t) -> c_int {
        is_simulated(size).then(|| get(thread == libc::pthread_self(), size, mask))
    }

    fn pthread_setaffinity_np(thread: pthread_t, size: usize, mask: *const cpu_set_t) -> c_int {
        is_simulated(size).then(|| set(thread == libc::pthread_self(), mask))
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn sched_getcpu() -> c_int {
    match is_search() {
        true => ALLOWED.get().trailing_zeros() as c_int,
        false => real_processor().map_or(-1, |it| it as c_int),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn sysconf(name: c_int) -> c_long {
    match name {
        libc::_SC_NPROCESSORS_CONF | libc::_SC_NPROCESSORS_ONLN if is_search() => COUNT.into(),
        _ => __sysconf(name),
    }
}

fn real_processor() -> Option<usize> {
    let mut processor = 0_u32;
    // SAFETY: the kernel writes one number, and the other pointers may be null.
    let result = unsafe { system_call(libc::SYS_getcpu, [&raw mut processor as _]) };
    (result == 0).then_some(processor as usize)
}

/// Keeps the process on the processor that it is on. Only one of its threads runs at a time, and a
/// switch between processors is slow.
pub fn stay_on_this_processor() {
    if let Some(processor) = real_processor().filter(|it| *it < libc::CPU_SETSIZE as usize) {
        // SAFETY: a set of zeros is empty, and the set is as large as is said.
        unsafe {
            let mut one: cpu_set_t = std::mem::zeroed();
            libc::CPU_SET(processor, &mut one);
            real!(sched_setaffinity(0, size_of_val(&one), &raw const one));
        }
    }
}
