//! Runs a test in a process of its own, where it may count descriptors or take signals.

use std::process::Command;
use std::{env, thread};

use crate::with_deadline;

const IN_CHILD: &str = "RUNQ_TEST_IN_CHILD";

/// Starts this test binary again for the calling test alone, and runs `test` there with a deadline.
/// It must be all that the test does.
#[track_caller]
pub fn in_child_process(test: impl FnOnce() + Send + 'static) {
    if env::var_os(IN_CHILD).is_some() {
        return with_deadline(test);
    }
    let thread = thread::current();
    let name = thread.name().expect("a test's thread has the test's name");
    let child = Command::new(env::current_exe().unwrap())
        .args(["--exact", name])
        .env(IN_CHILD, "1")
        .output()
        .expect("cannot start the child process");
    let report = String::from_utf8_lossy(&child.stdout);
    assert!(
        child.status.success() && report.contains(" 1 passed;"),
        "the child process ended with {}:\n{report}{}",
        child.status,
        String::from_utf8_lossy(&child.stderr),
    );
}
