//! Runs code on a thread of its own, so that a hang fails one test and not the whole run.

use std::panic::resume_unwind;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, thread};

const MINUTE: Duration = Duration::from_secs(60);
/// A whole number by which every deadline is multiplied, for builds that run slower.
const SLOWDOWN: &str = "RUNQ_TEST_SLOWDOWN";

/// Runs `test` on a fresh thread, and panics if it does or if it has not ended within a minute.
#[track_caller]
pub fn with_deadline<T: Send + 'static>(test: impl FnOnce() -> T + Send + 'static) -> T {
    run(thread::Builder::new(), MINUTE, test)
}

/// Like [`with_deadline`], on a stack of 256 KiB: recursion over a long input overflows it.
/// It allows five minutes, since such inputs are slow in a debug build on a busy machine.
#[track_caller]
pub fn with_small_stack<T: Send + 'static>(test: impl FnOnce() -> T + Send + 'static) -> T {
    run(
        thread::Builder::new().stack_size(256 * 1024),
        5 * MINUTE,
        test,
    )
}

/// Runs `work` on another thread and waits for that thread to end, thread-local destructors included.
pub fn on_another_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(work).join()).unwrap_or_else(|panic| resume_unwind(panic))
}

#[track_caller]
fn run<T: Send + 'static>(
    builder: thread::Builder,
    deadline: Duration,
    test: impl FnOnce() -> T + Send + 'static,
) -> T {
    let deadline = deadline * slowdown();
    let name = thread::current().name().unwrap_or("test").to_owned();
    let (alive, ended) = mpsc::channel::<()>();
    let thread = builder
        .name(name)
        .spawn(move || {
            let _alive = alive;
            test()
        })
        .expect("cannot start the test's thread");
    if ended.recv_timeout(deadline) == Err(RecvTimeoutError::Timeout) {
        panic!("the test is still running after {deadline:?}");
    }
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}

fn slowdown() -> u32 {
    env::var(SLOWDOWN).map_or(1, |text| match text.trim().parse() {
        Ok(factor @ 1..) => factor,
        _ => panic!("{SLOWDOWN} must be a whole number above zero, not {text:?}"),
    })
}
