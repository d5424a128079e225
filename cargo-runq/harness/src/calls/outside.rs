//! Host names, and the calls that would leave the simulation.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::time::Duration;

use libc::{
    FILE, addrinfo, fd_set, pid_t, posix_spawn_file_actions_t, posix_spawnattr_t, sockaddr,
    socklen_t, timespec, timeval,
};
use runq_exec_sim::run::Harness;

use super::time::pause_for;
use crate::current::with_process;
use crate::real::{real, simulate};

simulate! {
    /// libc is given the address written out, so that its `freeaddrinfo` can free the result.
    fn getaddrinfo(
        name: *const c_char,
        service: *const c_char,
        hints: *const addrinfo,
        result: *mut *mut addrinfo,
    ) -> c_int {
        let text = (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy());
        let found = text.and_then(|text| with_process(|process| process.resolve(&text)));
        found.map(|address| address.map_or(libc::EAI_NONAME, |address| {
            let address = CString::new(address.to_string()).unwrap_or_default();
            real!(getaddrinfo(address.as_ptr(), service, hints, result))
        }))
    }
}

/// Replaces functions by ones that first call a `method` of the process, with a reason. After `or`
/// comes the length of the sleep, for a call that is nothing more.
macro_rules! report {
    ($method:ident: $(
        $why:literal: $name:ident($($argument:ident: $type:ty),*) -> $result:ty $(, or $sleep:expr)?;
    )*) => {simulate! {$(
        fn $name($($argument: $type),*) -> $result {
            $(if let Some(result) = $sleep.and_then(pause_for) {
                return result;
            })?
            with_process(|process| process.$method($why));
            None
        }
    )*}};
}

type Strings = *const *mut c_char;
type Actions = *const posix_spawn_file_actions_t;
type Options = *const posix_spawnattr_t;

// These end a schedule with no verdict, before they have any effect.
report! { refuse:
    "it starts a child process": fork() -> pid_t;
    "it starts a child process": posix_spawn(
        id: *mut pid_t, path: *const c_char, actions: Actions, options: Options,
        arguments: Strings, environment: Strings
    ) -> c_int;
    "it starts a child process": posix_spawnp(
        id: *mut pid_t, path: *const c_char, actions: Actions, options: Options,
        arguments: Strings, environment: Strings
    ) -> c_int;
    "it starts a child process": system(command: *const c_char) -> c_int;
    "it starts a child process": popen(command: *const c_char, mode: *const c_char) -> *mut FILE;
    "it starts a child process": daemon(stays: c_int, keeps_streams: c_int) -> c_int;
    "it waits on a C library's condition variable": pthread_cond_timedwait(
        condition: *mut c_void, mutex: *mut c_void, until: *const timespec
    ) -> c_int;
    "it waits on a C library's condition variable": pthread_cond_clockwait(
        condition: *mut c_void, mutex: *mut c_void, clock: c_int, until: *const timespec
    ) -> c_int;
    "it waits on a C library's semaphore": sem_timedwait(semaphore: *mut c_void, until: *const timespec) -> c_int;
    "it sends a signal": kill(process: pid_t, signal: c_int) -> c_int;
    "it sends a signal": raise(signal: c_int) -> c_int;
    "it connects a real socket, as `std::net` does": connect(
        socket: c_int, to: *const sockaddr, size: socklen_t
    ) -> c_int;
    "it sends on a real socket, as `std::net` does": sendto(
        socket: c_int, bytes: *const c_void, length: usize, flags: c_int,
        to: *const sockaddr, size: socklen_t
    ) -> isize;
}

// These may block for real, too briefly for the command to see. If the first schedule then fails,
// the test is run for real.
report! { note_possible_cause:
    "it makes a real pair of sockets": socketpair(
        domain: c_int, kind: c_int, protocol: c_int, pair: *mut c_int
    ) -> c_int;
    "it waits on a real descriptor": poll(all: *mut libc::pollfd, count: libc::nfds_t, limit: c_int)
        -> c_int, or u64::try_from(limit).ok().filter(|_| count == 0).map(Duration::from_millis);
    "it waits on a real descriptor": select(
        count: c_int, reads: *mut fd_set, writes: *mut fd_set, errors: *mut fd_set, limit: *mut timeval
    ) -> c_int, or (count == 0 && !limit.is_null()).then(|| {
        let timeval { tv_sec, tv_usec } = *limit;
        Duration::from_secs(tv_sec.max(0) as u64).saturating_add(Duration::from_micros(tv_usec.max(0) as u64))
    });
    "it sets a timer that sends a signal": alarm(seconds: c_uint) -> c_int;
    "it sets a timer that sends a signal": setitimer(kind: c_int, new: *const c_void, old: *mut c_void) -> c_int;
    "it waits on a real descriptor": epoll_wait(
        epoll: c_int, events: *mut libc::epoll_event, count: c_int, limit: c_int
    ) -> c_int;
}
