//! The one way by which a schedule's system calls go, and libc's functions that only make one.

use std::ffi::{c_int, c_long};

use runq_exec_sim::run::Harness;

use super::arguments::Call;
use super::{disks, faults, files, paths, table, waits};
use crate::callers::Frame;
use crate::current::with_process;
use crate::descriptors::{Epoll, Error};
use crate::process::Process;
use crate::processor::numbers::*;
use crate::real::{next, replace, result_of};
use crate::shared_file::is_search;

/// Who makes a call.
#[derive(Clone, Copy)]
pub enum Caller<'a> {
    /// The program, through a replaced function, or else from this frame.
    Program(Option<&'a Frame>),
    /// A shared library, past those functions. It may be in `malloc` or the like, so a call on a
    /// real file never stops the thread.
    Library,
}

/// Gives what the kernel would.
pub fn make(call: Call, caller: Caller<'_>) -> c_long {
    let simulate = || with_process(|process| make_in(process, call, caller));
    (waits::simulate(call).or_else(simulate)).unwrap_or_else(|| call.pass_on())
}

#[allow(non_upper_case_globals)]
fn make_in(process: &Process, call: Call, caller: Caller<'_>) -> c_long {
    if process.is_in_disks() {
        return call.pass_on();
    } else if let Some(result) = disks::ignore_after_crash(process, call) {
        return result;
    }
    let finish = |result, for_real: &dyn Fn(Call) -> c_long| match result {
        Ok(value) => value as c_long,
        Err(Error::Number(error)) => -c_long::from(error),
        Err(Error::Real) => {
            faults::disk::disturb(process, call, matches!(caller, Caller::Program(_)))
                .map_or_else(|it| -c_long::from(it), for_real)
        }
        Err(Error::NotModelled(what)) => {
            process.refuse(&format!("it uses {what}, which is not modelled"))
        }
    };
    let simulate = || table::simulate(process, call);
    let is_ours = matches!(call.number(), SYS_epoll_ctl | SYS_epoll_wait)
        && (process.descriptors.get(call.words()[0] as c_int))
            .is_ok_and(|file| file.downcast().is_some_and(|it: &Epoll| it.is_ours));
    let simulate = || match is_ours {
        true => process.quiet_call(simulate),
        false => process.descriptor_call(ASKING.contains(&call.number()), simulate),
    };
    match caller {
        Caller::Program(frame) if !is_ours => {
            let make = || finish(simulate(), &|call| files::make(process, call));
            process.around_call(frame, || paths::touches(process, call), make)
        }
        _ => finish(simulate(), &|call| disks::make(process, call)),
    }
}

/// The calls that ask whether anything has come.
const ASKING: [c_long; 8] = [
    SYS_poll,
    SYS_ppoll,
    SYS_select,
    SYS_pselect6,
    SYS_epoll_wait,
    SYS_epoll_pwait,
    SYS_epoll_pwait2,
    SYS_ioctl,
];

/// # Safety
/// The words suit the call, and `own` is null or libc's function that takes them.
unsafe fn make_for_libc(number: c_long, words: [c_long; 6], own: fn() -> *mut c_void) -> c_long {
    type Function = unsafe extern "C" fn(c_long, c_long, c_long, c_long, c_long, c_long) -> c_long;
    let [a, b, c, d, e, f] = words;
    // glibc before 2.33 lacks some of them.
    let own = (!is_search()).then(own).filter(|it| !it.is_null());
    // SAFETY: the caller says so. A function ignores the arguments that it does not take.
    unsafe {
        match own {
            Some(own) => std::mem::transmute::<*mut c_void, Function>(own)(a, b, c, d, e, f),
            None => result_of(make(Call::new(number, words), Caller::Program(None))),
        }
    }
}

/// Replaces functions that take the first so many words of a system call. On both processors the words
/// arrive alike whatever their types, and whether or not the function is variadic.
macro_rules! same_as_calls {
    ($($name:ident = $number:ident $count:literal,)*) => {$(
        mod $name {
            use super::*;

            replace!($name = call);

            unsafe extern "C" fn call(a: c_long, b: c_long, c: c_long, d: c_long, e: c_long, f: c_long) -> c_long {
                let mut words = [a, b, c, d, e, f];
                words[$count..].fill(0);
                // SAFETY: the caller's arguments are passed on (rule 3).
                unsafe { make_for_libc($number, words, || next!($name)) }
            }
        }
    )*};
}

// A call through any other function is trapped. That is slower, and no point of preemption.
same_as_calls! {
    read = SYS_read 3, readv = SYS_readv 3, pread = SYS_pread64 4, pread64 = SYS_pread64 4,
    write = SYS_write 3, writev = SYS_writev 3, pwrite = SYS_pwrite64 4, pwrite64 = SYS_pwrite64 4,
    lseek = SYS_lseek 3, lseek64 = SYS_lseek 3, ftruncate = SYS_ftruncate 2, ftruncate64 = SYS_ftruncate 2,
    fsync = SYS_fsync 1, fdatasync = SYS_fdatasync 1,
    close = SYS_close 1, fcntl = SYS_fcntl 3, fcntl64 = SYS_fcntl 3, ioctl = SYS_ioctl 3, flock = SYS_flock 2,

    open = SYS_open 3, open64 = SYS_open 3, openat = SYS_openat 4, openat64 = SYS_openat 4,
    stat = SYS_stat 2, stat64 = SYS_stat 2, lstat = SYS_lstat 2, lstat64 = SYS_lstat 2,
    fstat = SYS_fstat 2, fstat64 = SYS_fstat 2, fstatat = SYS_newfstatat 4, fstatat64 = SYS_newfstatat 4,
    statx = SYS_statx 5, access = SYS_access 2, readlink = SYS_readlink 3, utimensat = SYS_utimensat 4,
    mkdir = SYS_mkdir 2, rmdir = SYS_rmdir 1, unlink = SYS_unlink 1, unlinkat = SYS_unlinkat 3,
    rename = SYS_rename 2, renameat = SYS_renameat 4, link = SYS_link 2, linkat = SYS_linkat 5,
    chdir = SYS_chdir 1, symlink = SYS_symlink 2, chmod = SYS_chmod 2, truncate = SYS_truncate 2,

    socket = SYS_socket 3, bind = SYS_bind 3, listen = SYS_listen 2, connect = SYS_connect 3,
    accept = SYS_accept 3, accept4 = SYS_accept4 4, shutdown = SYS_shutdown 2,
    getsockname = SYS_getsockname 3, getpeername = SYS_getpeername 3,
    getsockopt = SYS_getsockopt 5, setsockopt = SYS_setsockopt 5,
    send = SYS_sendto 4, sendto = SYS_sendto 6, sendmsg = SYS_sendmsg 3, sendmmsg = SYS_sendmmsg 4,
    recv = SYS_recvfrom 4, recvfrom = SYS_recvfrom 6, recvmsg = SYS_recvmsg 3, recvmmsg = SYS_recvmmsg 5,

    poll = SYS_poll 3, select = SYS_select 5, eventfd = SYS_eventfd2 2, epoll_create1 = SYS_epoll_create1 1,
    epoll_ctl = SYS_epoll_ctl 4, epoll_wait = SYS_epoll_wait 4,
    timerfd_create = SYS_timerfd_create 2, timerfd_settime = SYS_timerfd_settime 4,
}

replace!(syscall = by_number);

/// In C this is variadic. Its unused arguments hold anything.
unsafe extern "C" fn by_number(
    number: c_long,
    a: c_long,
    b: c_long,
    c: c_long,
    d: c_long,
    e: c_long,
    f: c_long,
) -> c_long {
    // SAFETY: the arguments are those that the kernel takes for this call (rule 3).
    let call = unsafe { Call::new(number, [a, b, c, d, e, f]) };
    result_of(make(call, Caller::Program(None)))
}
