//! Locks on files, which stay the kernel's. Only a wait for another thread's is simulated.

use std::ffi::{c_int, c_long};
use std::fs;

use libc::{EAGAIN, F_OFD_SETLK, F_OFD_SETLKW, F_SETLK, F_SETLKW, LOCK_NB, SYS_flock};
use runq_exec_search::model::Wait;

use super::arguments::Call;
use crate::descriptors::file::{ANY, IN};
use crate::process::Process;
use crate::real::{self, system_call};

/// Makes a `flock`, or a `fcntl` that sets a lock, and gives what the kernel would.
pub fn lock(process: &Process, call: Call) -> c_long {
    let mut words = call.words();
    let (number, asked) = (words[0] as c_int, words[1] as c_int);
    let tried = match asked {
        _ if call.number() == SYS_flock => asked | LOCK_NB,
        F_SETLKW => F_SETLK,
        F_OFD_SETLKW => F_OFD_SETLK,
        _ => asked,
    };
    words[1] = tried.into();
    // SAFETY: this command takes the same arguments as the caller's.
    let try_lock = || unsafe { system_call(call.number(), words) };
    let must_wait = |result| tried != asked && result == -c_long::from(EAGAIN);
    process.quiet_call(|| {
        let mut result = try_lock();
        // Even an attempt that fails may give up a shared lock.
        process.file_locks.notify(ANY);
        if must_wait(result) {
            let wait = Wait::Other("a lock on a file".into());
            process.wait_until(wait, &[(&process.file_locks, IN)], None, || {
                result = try_lock();
                !must_wait(result) || !is_locked_elsewhere_in_process(number)
            });
        }
        // Another process has it, such as another test's. No virtual time passes in this wait.
        if must_wait(result) {
            call.pass_on()
        } else {
            result
        }
    })
}

/// Whether another of this process's descriptors holds a lock on the file that `number` leads to.
fn is_locked_elsewhere_in_process(number: c_int) -> bool {
    let file = |number| real::status(number).ok().map(|it| (it.st_dev, it.st_ino));
    let holds_lock = |other| {
        let details = || fs::read_to_string(format!("/proc/self/fdinfo/{other}"));
        other != number
            && file(other) == file(number)
            && details().is_ok_and(|it| it.contains("\nlock:"))
    };
    real::descriptors().into_iter().any(holds_lock)
}
