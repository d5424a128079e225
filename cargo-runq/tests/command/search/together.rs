//! `--together`, on tests that each pass alone.

use super::{project, search};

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
        assert_eq!(replayed[*other]["outcome"], "passed");
    }
    assert_eq!(lines["order::reads"]["kind"], "error");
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
