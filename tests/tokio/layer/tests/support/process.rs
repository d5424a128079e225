//! For tests that change or count what belongs to the whole process.

use std::fs::{self, File};
use std::process::Command;
use std::{env, iter};

use super::with_deadline;

/// Runs `test` in a process of its own. `name` is the calling test's, and is part of no other's.
pub fn in_own_process(name: &str, test: fn()) {
    case_in_own_process(name, 0, test);
}

/// As `in_own_process`, for a test that needs a process for each of its cases.
pub fn case_in_own_process(name: &str, case: usize, test: impl FnOnce() + Send + 'static) {
    match env::var("LAYER_CASE") {
        Ok(wanted) if wanted == case.to_string() => with_deadline(test),
        Ok(_) => {}
        Err(_) => {
            let mut command = Command::new(env::current_exe().unwrap());
            command.arg(name).env("LAYER_CASE", case.to_string());
            let output = command.output().unwrap();
            let has_run = String::from_utf8_lossy(&output.stdout).contains(" 1 passed");
            assert!(has_run && output.status.success(), "{output:?}");
        }
    }
}

pub fn use_up_descriptors() -> Vec<File> {
    let limit = libc::rlimit {
        rlim_cur: 64,
        rlim_max: 64,
    };
    // SAFETY: the pointer is to a live `rlimit`.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) }, 0);
    iter::from_fn(|| File::open("/dev/null").ok()).collect()
}

pub fn count(folder: &str) -> usize {
    fs::read_dir(folder).unwrap().count()
}
