//! aarch64. The registers of a system call are those of syscall(2).

use std::ffi::{CStr, c_int, c_long};
use std::ptr::null_mut;

use super::numbers::*;

/// The version of glibc's functions for affinity that take a size.
pub const AFFINITY_VERSION: &CStr = c"GLIBC_2.17";

/// Assembly that goes on to a function, with the caller's arguments.
macro_rules! jump {
    () => {
        "b {}"
    };
}

pub(crate) use jump;

#[inline(always)]
pub fn frame_pointer<T>() -> *const T {
    let frame;
    // SAFETY: this only copies a register.
    unsafe { std::arch::asm!("mov {}, x29", out(reg) frame, options(nomem, nostack)) };
    frame
}

/// The number and the words of a call that was trapped, and its frame pointer and address.
pub fn trapped_call(context: &mcontext_t) -> (c_long, [c_long; 6], [usize; 2]) {
    let read = |register: usize| context.regs[register] as c_long;
    let frame = [context.regs[29], context.pc].map(|it| it as usize);
    (read(8), std::array::from_fn(read), frame)
}

pub fn set_result(context: &mut mcontext_t, result: c_long) {
    context.regs[0] = result as u64;
}

std::arch::global_asm!(
    ".globl __runq_system_call, __runq_after_system_call",
    ".hidden __runq_system_call, __runq_after_system_call",
    "__runq_system_call: .cfi_startproc",
    "mov x8, x0; mov x9, x1",
    "ldp x0, x1, [x9]; ldp x2, x3, [x9, #16]; ldp x4, x5, [x9, #32]",
    "svc #0",
    "__runq_after_system_call: ret",
    ".cfi_endproc",
);

unsafe extern "C" {
    /// It changes only the registers that a C function may.
    fn __runq_system_call(number: c_long, words: &[c_long; 6]) -> c_long;
}

/// Makes the newer form of each call that a replaced function stands for, and that Linux lacks here.
///
/// # Safety
/// The words suit the call.
#[allow(non_upper_case_globals)]
pub unsafe fn system_call(number: c_long, words: &[c_long; 6]) -> c_long {
    const HERE: c_long = AT_FDCWD as _;
    let [a, b, c, d, e, _] = *words;
    // SAFETY: each form reads and writes what the caller's would, or a time that outlives the call.
    let make = |number, words| unsafe { __runq_system_call(number, &words) };
    let address = |time: Option<&mut timespec>| time.map_or(null_mut(), |it| it) as c_long;
    match number {
        SYS_open => make(SYS_openat, [HERE, a, b, c, 0, 0]),
        SYS_stat => make(SYS_newfstatat, [HERE, a, b, 0, 0, 0]),
        SYS_lstat => make(SYS_newfstatat, [HERE, a, b, AT_SYMLINK_NOFOLLOW as _, 0, 0]),
        SYS_access => make(SYS_faccessat, [HERE, a, b, 0, 0, 0]),
        SYS_readlink => make(SYS_readlinkat, [HERE, a, b, c, 0, 0]),
        SYS_chmod => make(SYS_fchmodat, [HERE, a, b, 0, 0, 0]),
        SYS_mkdir => make(SYS_mkdirat, [HERE, a, b, 0, 0, 0]),
        SYS_mknod => make(SYS_mknodat, [HERE, a, b, c, 0, 0]),
        SYS_rmdir => make(SYS_unlinkat, [HERE, a, AT_REMOVEDIR as _, 0, 0, 0]),
        SYS_unlink => make(SYS_unlinkat, [HERE, a, 0, 0, 0, 0]),
        SYS_rename => make(SYS_renameat, [HERE, a, HERE, b, 0, 0]),
        SYS_link => make(SYS_linkat, [HERE, a, HERE, b, 0, 0]),
        SYS_symlink => make(SYS_symlinkat, [a, HERE, b, 0, 0, 0]),
        SYS_epoll_wait => make(SYS_epoll_pwait, [a, b, c, d, 0, 0]),
        SYS_poll => {
            let millis = c_long::from(c as c_int);
            let mut limit = (millis >= 0).then_some(timespec {
                tv_sec: millis / 1000,
                tv_nsec: millis % 1000 * 1_000_000,
            });
            make(SYS_ppoll, [a, b, address(limit.as_mut()), 0, 0, 0])
        }
        SYS_select => {
            // SAFETY: the last word of select(2) is null, or its time to read and write.
            let given = unsafe { (e as *mut timeval).as_mut() };
            let mut limit = given.as_ref().map(|it| timespec {
                tv_sec: it.tv_sec.saturating_add(it.tv_usec / 1_000_000),
                tv_nsec: it.tv_usec % 1_000_000 * 1000,
            });
            let result = make(SYS_pselect6, [a, b, c, d, address(limit.as_mut()), 0]);
            if let Some((given, left)) = given.zip(limit) {
                (given.tv_sec, given.tv_usec) = (left.tv_sec, left.tv_nsec / 1000);
            }
            result
        }
        _ => make(number, *words),
    }
}
