//! futures-executor's own `LocalPool` tests, run on `runq_exec::pool`. `build.rs` supplies them.

use std::process::Command;

#[allow(warnings, clippy::all)]
mod upstream {
    include!(concat!(env!("OUT_DIR"), "/local_pool.rs"));
}

#[test]
fn all_twenty_upstream_tests_are_compiled_in_and_none_is_ignored() {
    let count = |flags: &[&str]| {
        let mut this_binary = Command::new(std::env::current_exe().unwrap());
        let output = this_binary.arg("--list").args(flags).output().unwrap();
        assert!(output.status.success());
        let list = String::from_utf8(output.stdout).unwrap();
        list.lines()
            .filter(|line| line.starts_with("upstream::"))
            .count()
    };
    assert_eq!(count(&[]), 20);
    assert_eq!(count(&["--ignored"]), 0);
}

#[test]
fn the_upstream_tests_use_this_pool_and_no_other() {
    let source = include_str!(concat!(env!("OUT_DIR"), "/local_pool.rs"));
    assert!(source.contains("runq_exec::pool::LocalPool"));
    assert!(!source.contains("executor::"));
}
