//! Runs the soak briefly. Its own watchdog is the deadline.

use std::process::Command;

fn soak(args: &[&str]) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_runq-exec-soak"));
    let output = command.args(args).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code(), text)
}

#[test]
fn a_short_soak_does_every_kind_of_work_and_passes() {
    let (code, text) = soak(&[" 1.5 S", "7"]);
    assert_eq!(code, Some(0), "{text}");
    for expected in [
        "soaking for 1.5s with seed 7",
        "executors dropped",
        "groups::",
        "outside: aborts",
        "outside: spawns",
        "outside: wakes",
        "planned panics",
        "sockets::tcp_echo",
        "tags::",
        "timers::",
    ] {
        assert!(text.contains(expected), "no {expected:?} in {text}");
    }
}

#[test]
fn bad_arguments_are_refused_by_name() {
    for (args, problem) in [
        (&[][..], "expected 1 or 2 arguments, got 0"),
        (&["10"], "\"10\" is not a time"),
        (&["-1s"], "\"-1s\" is not a time"),
        (&["1s", "x"], "the seed \"x\" is not"),
    ] {
        let (code, text) = soak(args);
        assert_eq!(code, Some(2), "{text}");
        assert!(text.contains(problem) && text.contains("usage:"), "{text}");
    }
}
