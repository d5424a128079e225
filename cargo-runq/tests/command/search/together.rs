//! `--together`, on tests that each pass alone.

use super::{project, search};
use crate::fixture::Fixture;

#[test]
#[ignore = "builds a project"]
fn each_pair_that_shares_something_has_one_failure_which_names_the_other() {
    let project = project();
    search(&project, "--test together --schedules 20")
        .0
        .exits(0);
    let (ran, lines) = search(&project, "--test together --together --schedules 200");
    ran.exits(1).says("4 failed").never_says("Not repeatable");
    for module in ["variable::", "order::", "port::", "file::"] {
        let pair = lines.iter().filter(|it| it.0.starts_with(module));
        let (failed, passed): (Vec<_>, Vec<_>) = pair.partition(|it| it.1["outcome"] == "failed");
        let ([(name, failure)], [(other, _)]) = (&failed[..], &passed[..]) else {
            panic!("{failed:?}\n{}", ran.stderr);
        };
        assert_eq!(
            failure["with"],
            serde_json::json!([other]),
            "{}",
            ran.stderr
        );
        let command = failure["replay"].as_str().unwrap();
        let (again, replayed) = search(&project, command.strip_prefix("cargo runq test ").unwrap());
        again.exits(1).says(&format!("in one process with {other}"));
        assert_eq!(replayed[*name]["kind"], failure["kind"]);
        assert_eq!(replayed[*other]["outcome"], "ignored");
    }
    let message = lines["order::reads"]["message"].as_str().unwrap();
    assert!(message.ends_with("Error: \"it is set\""), "{message}");
    assert_eq!(lines["apart::high"]["coverage"]["tests"], 8);
    assert!(lines["apart::is_native"]["coverage"]["tests"].is_null());
    assert_eq!(lines["apart::starts_a_child"]["outcome"], "unsimulated");
}

#[test]
#[ignore = "builds a project"]
fn a_failure_that_needs_no_other_test_names_none() {
    let words =
        "--test races --together --schedules 200 -- load_then_store parking_lot_twice::fixed";
    let (ran, lines) = search(&project(), words);
    ran.exits(1).says("2 passed, 1 failed");
    assert!(lines["load_then_store::racy"]["with"].is_null());
}

const SOURCE: &str = r#"
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
fn main() {}

#[test]
fn cannot_join() {
    assert!(std::net::TcpStream::connect("127.0.0.1:0").is_err());
    let count = AtomicU8::new(0);
    let add = || count.store(count.load(SeqCst) + 1, SeqCst);
    std::thread::scope(|scope| _ = (scope.spawn(add), scope.spawn(add)));
    assert_eq!(count.into_inner(), 2);
}

/// Virtual time passes only once both wait, so two calls overlap in every schedule.
fn nap() {
    static NAPPING: AtomicU8 = AtomicU8::new(0);
    assert_eq!(NAPPING.fetch_add(1, SeqCst), 0);
    std::thread::sleep(std::time::Duration::from_micros(100));
    NAPPING.fetch_sub(1, SeqCst);
}

#[test]
fn naps_first() {
    nap();
}

#[test]
fn naps_second() {
    nap();
}
"#;

#[test]
#[ignore = "builds a project"]
fn a_test_that_cannot_join_has_its_share_of_a_budget() {
    let project = Fixture::app("", SOURCE);
    let (ran, lines) = search(&project, "--together --budget 1h cannot_join");
    ran.exits(1);
    assert_eq!(lines["cannot_join"]["deviations"], 1);
}

#[test]
#[ignore = "builds a project"]
fn tests_that_fail_together_in_every_schedule_fail_unless_they_never_overlap() {
    let project = Fixture::app("", SOURCE);
    let (ran, _) = search(&project, "--together naps");
    ran.exits(1).says("in one process with naps");
    let ran = project.runq("test --together naps -- --test-threads=1");
    ran.exits(2).says("runs tests side by side");
}
