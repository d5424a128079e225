//! Tasks that resume on another worker, on the target `moves` of `tests/search`.

use super::{project, search};

/// Each `racy` test fails early with one move, and what cannot move passes.
fn assert_moves_are_found(options: &str) {
    let (ran, lines) = search(
        &project(),
        &format!("--test moves --schedules 100 {options}"),
    );
    for (name, line) in &lines {
        let is_forced = name == "current_thread" && options == "--multi-thread";
        if name.ends_with("racy") || is_forced {
            let latest = if name.starts_with("one_of_two") {
                30
            } else {
                3
            };
            let found_in = line["schedules"].as_u64().unwrap();
            assert_eq!(line["outcome"], "failed", "{line}");
            assert_eq!(line["deviations"], 1, "{line}");
            assert!((2..=latest).contains(&found_in), "{line}");
        } else {
            assert_eq!(line["outcome"], "passed", "{line}\n{}", ran.stderr);
        }
    }
    ran.never_says("Not repeatable").never_says("[1] preempt");
}

#[test]
#[ignore = "builds a project"]
fn one_move_is_found_early_and_what_cannot_move_passes() {
    assert_moves_are_found("--seed 0");
    assert_moves_are_found("--multi-thread");
}

#[test]
#[ignore = "builds a project"]
fn slow_moves_need_no_preemption() {
    assert_moves_are_found("--no-preempt");
}

#[test]
#[ignore = "builds a project"]
fn a_report_and_its_replay_name_the_line_of_a_move() {
    let project = project();
    let source = project.read("tests/moves.rs");
    let at_await = "task#1 on another worker thread after its `.await` at";
    for (test, text, comment) in [
        ("thread_local_racy", at_await, "// set"),
        ("guard_across_receive_racy", at_await, "// received"),
        ("one_late_await_racy", "its `.await` at", "// compared"),
        ("guard_across_yield_racy", "its `.await` at", "// yielded"),
    ] {
        let line = 1 + source.lines().position(|it| it.ends_with(comment)).unwrap();
        let (found, lines) = search(&project, &format!("--test moves {test}"));
        let token = lines[test]["token"].as_str().unwrap();
        let (replayed, _) = search(&project, &format!("--test moves --replay {token}"));
        for ran in [found, replayed] {
            ran.exits(1)
                .says(&format!("{text} tests/moves.rs:{line}"))
                .says("runs on another thread")
                .says("`tokio::task_local!`");
        }
    }
}
