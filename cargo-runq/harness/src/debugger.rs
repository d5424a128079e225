//! What a debugger needs of a schedule: a wait for it to attach, and places for its breakpoints.

use std::fs::File;
use std::hint::black_box;
use std::io::Read;
use std::thread;
use std::time::Duration;

/// It allocates nothing, so that the run has the addresses that it had in its search.
pub fn wait_until_attached() {
    const UNTRACED: &[u8] = b"TracerPid:\t0\n";
    // SAFETY: this takes only numbers. Without it, Yama lets only a parent attach.
    unsafe {
        libc::prctl(
            libc::PR_SET_PTRACER,
            libc::PR_SET_PTRACER_ANY,
            0_u64,
            0_u64,
            0_u64,
        )
    };
    let mut status = [0; 1024];
    while File::open("/proc/self/status").is_ok_and(|mut it| it.read(&mut status).is_ok())
        && status.windows(UNTRACED.len()).any(|it| it == UNTRACED)
    {
        thread::sleep(Duration::from_millis(10));
    }
}

/// The run has failed without a panic, as by a deadlock. The bodies of these two differ so that the
/// compiler keeps both.
#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn runq_failure() {
    black_box("failure");
}

/// The running thread is about to leave production's order.
#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn runq_deviation() {
    black_box("deviation");
}
