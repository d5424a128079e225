//! Power cuts, and the disks of hosts.

use serde_json::Value;

use super::{Lines, project, search};
use crate::fixture::Fixture;

/// Each `bug_` must have failed, and every other test passed.
fn check_verdicts(lines: &Lines) {
    for (name, line) in lines {
        let expected = if name.contains("bug_") {
            "failed"
        } else {
            "passed"
        };
        assert_eq!(line["outcome"], expected, "{line}");
    }
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

#[test]
#[ignore = "builds a project"]
fn each_mistake_is_found_shrunk_and_replayed() {
    let project = project();
    let (ran, lines) = search(
        &project,
        "--test power_cuts --schedules 200 --max-time 5m bug_",
    );
    check_verdicts(&lines);
    ran.never_says("Not repeatable").never_says("test result");
    for (name, deviations) in [
        ("stores::bug_rename", 2),
        ("stores::bug_early_promise", 2),
        ("stores::bug_torn_tail", 3),
        ("stores::bug_one_sync", 2),
        ("stores::bug_hole", 2),
        ("stores::bug_posix_name", 2),
        ("stores::bug_kill_then_cut", 3),
        ("stores::bug_tokio", 2),
        ("hosts::bug_host", 1),
    ] {
        assert_eq!(lines[name]["deviations"], deviations, "{}", lines[name]);
        let token = lines[name]["token"].as_str().unwrap();
        let (_, replayed) = search(&project, &format!("--test power_cuts --replay {token}"));
        assert_eq!(replayed[name]["message"], lines[name]["message"]);
        assert_eq!(replayed[name]["deviations"], deviations);
    }
    // It is among the losses that each point gets in turn, and is not left to chance.
    assert!(number(&lines["stores::bug_hole"]["schedules"]) <= 30);
    let at = |file: &str, mark: &str| {
        let text = project.read(&format!("tests/power_cuts/{file}"));
        let line = text.lines().position(|it| it.contains(mark)).unwrap();
        format!("tests/power_cuts/{file}:{}", line + 1)
    };
    let early = at("stores.rs", "// Promised early.");
    ran.says(&format!(
        "of `dir/log`, at {early}\n\n    Boot 1 promised \"a\""
    ))
    .says("cut the power before the sync of `dir/log`, at tests/power_cuts/stores.rs:")
    .says("kill the process before the sync of `dir/log`")
    .says(&format!(
        "lose the creation of `dir/a1`, at {}",
        at("stores.rs", "// A new name.")
    ))
    .says(&format!(
        "(File::write, called at {}",
        at("stores.rs", "// On tokio.")
    ))
    .says(&format!("`a/file`, at {}", at("hosts.rs", "// On a host.")))
    .says("the process aborted, in boot 2/thread")
    .says("boot 2/test took it at tests/power_cuts/calls.rs")
    .says("`sim::power_cuts` was called twice in one test");
}

#[test]
#[ignore = "builds a project"]
fn correct_code_raises_no_alarm() {
    let words = "--test power_cuts --schedules 60 --max-time 5m -- --skip bug_ --skip model::";
    let (ran, lines) = search(&project(), words);
    check_verdicts(&lines);
    let warning = "`dir/file` was changed in a way that the search cannot follow";
    assert_eq!(ran.stderr.matches(warning).count(), 2, "{}", ran.stderr);
    assert_eq!(ran.stderr.matches("warning").count(), 3, "{}", ran.stderr);
    let unused = lines["calls::the_wrong_folder"]["warnings"][0].to_string();
    assert!(
        unused.contains("changed nothing in `Boot::dir`"),
        "{unused}"
    );
}

#[test]
#[ignore = "builds a project"]
fn a_failed_sync_leaves_its_data_at_risk() {
    let words = "--test power_cuts --faults disk --schedules 200 --max-time 5m with_faults::";
    let (ran, lines) = search(&project(), words);
    assert_eq!(lines["stores::with_faults::retried_sync"]["deviations"], 3);
    assert_eq!(
        lines["stores::with_faults::reported_sync"]["outcome"],
        "passed"
    );
    ran.says("fail its sync of `log`")
        .says("the write of bytes 0..7 of `dir/log`");
}

#[test]
#[ignore = "builds a project"]
fn a_cut_leaves_only_what_the_rules_allow() {
    let (_, lines) = search(
        &project(),
        "--test power_cuts --schedules 200 --max-time 5m model::",
    );
    check_verdicts(&lines);
}

#[test]
#[ignore = "builds a project"]
fn every_cut_point_is_tried_before_one_is_repeated() {
    let project = project();
    // The second has threads, and no point with both data and names unsynced.
    for name in ["stores::fixed_rename", "calls::two_writers"] {
        let with = |schedules| {
            let words = format!("--test power_cuts --max-time 5m --schedules {schedules} {name}");
            let (ran, lines) = search(&project, &words);
            (ran, lines[name]["coverage"].clone())
        };
        let points = number(&with(1).1["cut_points_seen"]);
        let (ran, coverage) = with(points);
        assert_eq!(coverage["too_few"], true);
        ran.never_says("all of");
        let enough = if name.starts_with("calls") {
            points
        } else {
            2 * points
        };
        with(1 + enough)
            .0
            .says(&format!("all of {points} cut points"));
    }
}

#[test]
#[ignore = "builds a project"]
fn a_real_run_is_one_boot_that_leaves_no_folder() {
    let (project, folder) = (project(), tempfile::tempdir().unwrap());
    let mut command = project.command("test --real --test power_cuts stores::");
    crate::fixture::run(command.env("TMPDIR", folder.path())).exits(0);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
#[ignore = "builds a project"]
fn slow_twins_and_real_stores_pass_ten_thousand_schedules() {
    let limits = "--schedules 10000 --max-time 1h";
    let (_, twins) = search(
        &project(),
        &format!("{limits} --test power_cuts stores::fixed_"),
    );
    let (_, stores) = search(
        &Fixture::checked_in("tests/stores"),
        &format!("{limits} --test stores"),
    );
    for lines in [twins, stores] {
        check_verdicts(&lines);
        let mut passed = lines.values().filter(|it| it["outcome"] == "passed");
        assert!(passed.all(|it| it["schedules"] == 10_000));
    }
}

#[test]
#[ignore = "builds a project"]
fn slow_the_kv_example_has_its_missing_sync_found() {
    let words = "--test kv --schedules 200 -- --include-ignored missing_sync outlives_a_power_cut";
    let (ran, lines) = search(&Fixture::checked_in("examples"), words);
    assert_eq!(lines["simulated::missing_sync"]["outcome"], "failed");
    assert_eq!(
        lines["simulated::an_acknowledged_write_outlives_a_power_cut"]["outcome"],
        "passed"
    );
    ran.says("/kv.draft`, at examples/src/kv/disk.rs:");
}
