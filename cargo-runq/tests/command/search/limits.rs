//! A search does no more than a test needs, and keeps to its limits.

use super::{project, search};

#[test]
#[ignore = "builds a project"]
fn a_test_with_little_to_vary_gets_few_schedules() {
    let (ran, lines) = search(
        &project(),
        "--test limits -- once:: a_hash_map --show-output",
    );
    let counts = Vec::from_iter(lines.values().map(|it| it["schedules"].as_u64().unwrap()));
    assert_eq!(counts, [5, 1, 1], "{}", ran.stderr);
    assert_eq!(
        ran.exits(0)
            .stderr
            .matches("printed by a test that passes")
            .count(),
        1
    );
}

#[test]
#[ignore = "builds a project"]
fn no_schedule_starts_after_the_time_is_up() {
    let (ran, _) = search(&project(), "--test limits --max-time 10ms long_work");
    ran.exits(0).says("(1 schedule)");
}

#[test]
#[ignore = "builds a project"]
fn a_schedule_that_outlasts_the_search_is_cut_short_and_counted() {
    let words = "--test limits --max-time 2s --watchdog 1h endless_in_later_schedules";
    let (ran, lines) = search(&project(), words);
    ran.exits(0).says("1 cut short with no verdict");
    assert_eq!(lines["endless_in_later_schedules"]["cut_short"], 1);
}

#[test]
#[ignore = "builds a project"]
fn a_test_that_is_too_long_to_search_is_called_so() {
    let (ran, lines) = search(&project(), "--test limits too_many_steps");
    assert_eq!(lines["too_many_steps"]["outcome"], "unsimulated");
    ran.exits(0)
        .says("too long to search")
        .never_says("the simulation differs");
}

#[test]
#[ignore = "builds a project"]
fn a_real_run_that_hangs_is_named_and_times_out() {
    let (ran, _) = search(&project(), "--test limits --timeout 11s endless_for_real");
    ran.exits(1).says("SLOW").says("it timed out after 11s");
}

#[test]
#[ignore = "builds a project"]
fn spins_end_and_ticks_are_told_from_hangs() {
    let (ran, lines) = search(&project(), "--test limits --schedules 4 -- spins:: ticks::");
    assert_eq!(lines.len(), 9);
    for (name, line) in &lines {
        match ["ticks::beside_a_hang", "ticks::beside_a_lost_wake"].contains(&&**name) {
            true => assert_eq!(line["kind"], "livelock", "{line}\n{}", ran.stderr),
            false => assert_eq!(line["outcome"], "passed", "{line}\n{}", ran.stderr),
        }
    }
    // The step limit is a million.
    for (_, rest) in ran
        .stderr
        .match_indices("still running after ")
        .map(|(at, it)| ran.stderr.split_at(at + it.len()))
    {
        let steps: u32 = rest.split(' ').next().unwrap().parse().unwrap();
        assert!(steps < 200_000, "{}", ran.stderr);
    }
}
