//! Futexes, on which std and parking_lot build every lock, channel and `park`.

use std::ffi::{c_int, c_long};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use libc::{FUTEX_WAIT, FUTEX_WAIT_BITSET, FUTEX_WAKE, FUTEX_WAKE_BITSET};
use runq_exec_sim::run::Harness;

use super::{files, random, time};
use crate::current::with_process;
use crate::process::Process;
use crate::real::{result_of, simulate, system_call};

/// In C this is variadic. On x86-64 its arguments arrive as these do, and unused ones hold anything.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn syscall(
    number: c_long,
    first: c_long,
    second: c_long,
    third: c_long,
    fourth: c_long,
    fifth: c_long,
    sixth: c_long,
) -> c_long {
    let arguments = [first, second, third, fourth, fifth, sixth];
    let negate = |error: c_int| -c_long::from(error);
    // SAFETY: the arguments are those that the kernel takes for this call (rule 3).
    let result = unsafe {
        let simulated = match number {
            libc::SYS_futex => with_process(|process| futex(process, arguments)),
            libc::SYS_getrandom => {
                random::fill(first as _, second as _, third as _).then_some(second)
            }
            libc::SYS_statx => Some(files::simulate_statx(arguments)),
            libc::SYS_clock_gettime => time::read_into(first as _, second as _).then_some(0),
            libc::SYS_nanosleep => {
                time::sleep_for(libc::CLOCK_MONOTONIC, 0, first as _).map(negate)
            }
            libc::SYS_clock_nanosleep => {
                time::sleep_for(first as _, second as _, third as _).map(negate)
            }
            libc::SYS_clone | libc::SYS_clone3 | libc::SYS_fork => {
                with_process(|process| process.refuse("it starts a child process"))
            }
            _ => None,
        };
        let result = simulated.unwrap_or_else(|| system_call(number, arguments));
        if number == libc::SYS_utimensat && result == 0 {
            files::note_times(third as _);
        }
        result
    };
    result_of(result)
}

/// Gives what the kernel would. It never wakes a thread for no reason.
///
/// # Safety
/// The arguments are those of futex(2).
unsafe fn futex(
    process: &Process,
    [word, operation, value, timeout, _, bits]: [c_long; 6],
) -> c_long {
    let (operation, value, is_for_all) =
        (operation as c_int, value as u32, bits as u32 == u32::MAX);
    let clock = match operation & libc::FUTEX_CLOCK_REALTIME {
        0 => libc::CLOCK_MONOTONIC,
        _ => libc::CLOCK_REALTIME,
    };
    // The plain wait takes a span, and the other a time on a clock.
    let clock = match (operation & libc::FUTEX_CMD_MASK, is_for_all) {
        (FUTEX_WAIT, _) => None,
        (FUTEX_WAIT_BITSET, true) => Some(clock),
        (FUTEX_WAKE, _) | (FUTEX_WAKE_BITSET, true) => {
            // The kernel wakes one even if it is asked for fewer.
            let most = (value as c_int).max(1) as usize;
            return process.wake_futex(word as usize, most) as c_long;
        }
        _ => process.refuse("it uses a kind of futex that is not simulated"),
    };
    // SAFETY: a wait's word is an aligned `u32` that is changed only atomically, and its timeout
    // is null or readable.
    let (current, timeout) = unsafe {
        let current = AtomicU32::from_ptr(word as *mut u32).load(SeqCst);
        (current, (timeout as *const libc::timespec).as_ref())
    };
    let error = match timeout.map(|timeout| time::deadline(process, timeout, clock)) {
        Some(None) => libc::EINVAL,
        _ if current != value => libc::EAGAIN,
        deadline if process.wait_futex(word as usize, deadline.flatten()) => 0,
        _ => libc::ETIMEDOUT,
    };
    -c_long::from(error)
}

simulate! {
    fn sched_yield() -> c_int {
        with_process(|process| process.yield_thread()).map(|()| 0)
    }
}
