//! Keeps `SIGSYS` for `trap`, whatever the test does with its signals.

use std::ffi::c_int;

use libc::{SIG_UNBLOCK, SIGSYS, sigdelset, sigset_t};
use runq_exec_sim::run::Harness;

use crate::current::with_process;
use crate::real::{real, simulate};
use crate::shared_file::is_search;

/// A copy of a set that a search is asked to block, without that signal.
///
/// # Safety
/// `set` is null or readable.
unsafe fn harmless(how: c_int, set: *const sigset_t) -> Option<sigset_t> {
    // SAFETY: the caller says so, and the copy is writable.
    unsafe {
        let mut set = *set.as_ref().filter(|_| is_search() && how != SIG_UNBLOCK)?;
        sigdelset(&mut set, SIGSYS);
        Some(set)
    }
}

fn refuse_if_ours(signal: c_int) {
    if signal == SIGSYS {
        with_process(|process| process.refuse("it handles `SIGSYS`, which the search needs"));
    }
}

simulate! {
    fn signal(number: c_int, handler: libc::sighandler_t) -> libc::sighandler_t {
        refuse_if_ours(number);
        None
    }

    fn sigprocmask(how: c_int, set: *const sigset_t, old: *mut sigset_t) -> c_int {
        harmless(how, set).map(|set| real!(sigprocmask(how, &raw const set, old)))
    }

    fn pthread_sigmask(how: c_int, set: *const sigset_t, old: *mut sigset_t) -> c_int {
        harmless(how, set).map(|set| real!(pthread_sigmask(how, &raw const set, old)))
    }

    fn sigaction(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int {
        new.as_ref().filter(|_| is_search()).copied().map(|mut new| {
            refuse_if_ours(signal);
            sigdelset(&mut new.sa_mask, SIGSYS);
            real!(sigaction(signal, &raw const new, old))
        })
    }
}
