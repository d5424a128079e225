//! `--debug`, with a real gdb.

use std::fs::File;

use super::{project, search};
use crate::fixture::{Ran, run};

/// Finds the failure of a test of `races`, and gives gdb these commands once it has stopped in it.
fn debug(test: &str, option: &str, commands: &str) -> Ran {
    let (project, folder) = (project(), tempfile::tempdir().unwrap());
    let lines = search(&project, &format!("--test races {test}")).1;
    let token = lines[test]["token"].as_str().unwrap();
    let script = folder.path().join("commands");
    std::fs::write(&script, commands).unwrap();
    let mut command = project.command(&format!("test --test races --replay {token} {option}"));
    command.env("RUNQ_DEBUGGER", "gdb");
    run(command.stdin(File::open(script).unwrap()))
}

#[track_caller]
fn assert_shows_in_order(ran: &Ran, texts: &[&str]) {
    let mut rest = &*ran.stdout;
    for text in texts {
        let found = rest.split_once(text);
        rest = found
            .unwrap_or_else(|| panic!("no `{text}` in:\n{}{}", ran.stdout, ran.stderr))
            .1;
    }
}

#[test]
#[ignore = "builds a project"]
fn it_stops_at_a_panic_in_the_tests_own_frame() {
    let ran = debug("parking_lot_twice::racy", "--debug", "echo at the prompt\n");
    let line = "assert_eq!(count.into_inner(), 2);";
    assert_shows_in_order(ran.exits(1), &["rust_panic", line, "at the prompt"]);
}

#[test]
#[ignore = "builds a project"]
fn it_stops_at_each_deviation_and_then_at_a_deadlock() {
    let commands = "continue\nthread apply all backtrace\n";
    let ran = debug("two_locks::racy", "--debug=deviations", commands);
    let texts = [
        "runq_deviation (",
        "tests/races/tasks.rs:",
        "runq_failure (",
        "two_locks",
    ];
    assert_shows_in_order(ran.exits(1).says("deadlock"), &texts);
}
