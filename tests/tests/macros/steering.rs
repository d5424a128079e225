//! The variables, and what a test prints. Each case runs this binary's `subject` tests as a child.

use std::env;
use std::process::Command;

use runq_exec::sim::Sim;

use crate::child::{self, Outcome};
use crate::simulated::race;

mod subject {
    use runq_exec::sim;

    use super::race;

    fn draw() {
        sim::choose(2);
        println!("drew {}", sim::random());
    }

    #[runq_exec::test]
    #[ignore = "run as a child"]
    async fn racy() {
        race().await;
    }

    #[runq_exec::test]
    #[ignore = "run as a child"]
    async fn also_racy() {
        race().await;
    }

    #[runq_exec::test(fixed, schedules = 100)]
    #[ignore = "run as a child"]
    async fn fixed_and_racy() {
        race().await;
    }

    #[runq_exec::test]
    #[ignore = "run as a child"]
    async fn plain() {
        draw();
    }

    #[runq_exec::test(schedules = 3, seed = 5)]
    #[ignore = "run as a child"]
    async fn three() {
        draw();
    }

    #[runq_exec::test(fixed, schedules = 3, seed = 5)]
    #[ignore = "run as a child"]
    async fn fixed_three() {
        draw();
    }

    #[runq_exec::test(schedules = 5)]
    #[ignore = "run as a child"]
    async fn no_choice() {}

    #[runq_exec::test(exhaustive)]
    #[ignore = "run as a child"]
    async fn four_ways() {
        sim::choose(4);
    }

    #[runq_exec::test]
    #[should_panic]
    async fn any_panic() {
        panic!("on purpose");
    }

    #[runq_exec::test]
    #[should_panic(expected = "overflow")]
    #[ignore = "run as a child"]
    async fn overflow_is_refused() {
        panic!("other words");
    }

    #[runq_exec::test]
    #[should_panic(expected = "steering")]
    #[ignore = "run as a child"]
    async fn deadlocks_in_this_file() {
        runq_exec::spawn(std::future::pending::<()>())
            .await
            .unwrap();
    }

    #[runq_exec::test(schedules = 100)]
    #[ignore = "run as a child"]
    async fn panics_twice() {
        struct Check;
        impl Drop for Check {
            fn drop(&mut self) {
                assert!(!std::thread::panicking(), "the destructor too");
            }
        }
        let _check = Check;
        assert_eq!(sim::choose(2), 0, "the first panic");
    }

    #[runq_exec::test(schedules = 100, watchdog = std::time::Duration::from_millis(100))]
    #[ignore = "run as a child"]
    async fn blocks_its_thread() {
        if sim::choose(2) == 1 {
            let (_sender, receiver) = std::sync::mpsc::channel::<()>();
            receiver.recv().unwrap();
        }
    }
}

fn harness() -> Command {
    Command::new(env::current_exe().unwrap())
}

fn run(subject: &str, variables: &[(&str, &str)]) -> Outcome {
    let name = format!("steering::subject::{subject}");
    let arguments = ["--exact", &name, "--include-ignored", "--show-output"];
    child::run(harness().args(arguments), variables)
}

/// One random number for each run.
fn draws(subject: &str, variables: &[(&str, &str)]) -> Vec<String> {
    let outcome = run(subject, variables);
    let lines = outcome.passes_with("1 passed").text.lines();
    let draws = lines.filter_map(|line| line.strip_prefix("drew "));
    draws.map(str::to_owned).collect()
}

const SEARCH: (&str, &str) = ("RUNQ_SCHEDULES", "100");

#[test]
fn a_test_runs_once_and_the_same_each_time() {
    assert_eq!(draws("plain", &[]).len(), 1);
    assert_eq!(draws("plain", &[]), draws("plain", &[]));
}

#[test]
fn the_variable_overrides_the_number_of_schedules() {
    assert_eq!(draws("three", &[]).len(), 3);
    assert_eq!(draws("three", &[("RUNQ_SCHEDULES", "2")]).len(), 2);
    assert_eq!(draws("plain", &[("RUNQ_SCHEDULES", " 1_0\n")]).len(), 10);
}

#[test]
fn the_variable_overrides_the_seed() {
    assert_eq!(draws("three", &[("RUNQ_SEED", " 5 ")]), draws("three", &[]));
    assert_ne!(draws("three", &[("RUNQ_SEED", "6")]), draws("three", &[]));
}

#[test]
fn a_random_seed_is_printed_and_repeats_the_run() {
    let [first, second] = ["random", " Random "].map(|it| run("plain", &[("RUNQ_SEED", it)]));
    let seed = first.after("RUNQ_SEED=");
    assert_ne!(seed, second.after("RUNQ_SEED="));
    assert_eq!(
        draws("plain", &[("RUNQ_SEED", seed)]),
        [first.after("drew ")]
    );
}

#[test]
fn a_time_limit_alone_searches_until_it_is_up() {
    run("racy", &[("RUNQ_MAX_TIME", "5m")]).fails_with("one yield was not enough");
    assert_eq!(draws("three", &[("RUNQ_MAX_TIME", "0")]).len(), 1);
    let began = std::time::Instant::now();
    run("no_choice", &[("RUNQ_MAX_TIME", "200ms")]).passes_with("1 passed");
    assert!(began.elapsed().as_millis() >= 200);
}

#[test]
fn a_number_of_schedules_ends_a_timed_search_early() {
    for time in ["30s", "30", " 90000 MS ", "5m", "1.5 min", "1H"] {
        let variables = [("RUNQ_MAX_TIME", time), ("RUNQ_SCHEDULES", "4")];
        assert_eq!(draws("plain", &variables).len(), 4);
    }
}

#[test]
fn a_fixed_test_ignores_the_search_variables() {
    let variables = [SEARCH, ("RUNQ_SEED", "6"), ("RUNQ_MAX_TIME", "0")];
    assert_eq!(draws("fixed_three", &variables), draws("three", &[]));
}

#[test]
fn an_empty_variable_is_unset() {
    let names = [
        "RUNQ_SCHEDULES",
        "RUNQ_SEED",
        "RUNQ_MAX_TIME",
        "RUNQ_REPLAY",
    ];
    for blank in ["", " "] {
        let variables = names.map(|name| (name, blank));
        assert_eq!(draws("three", &variables), draws("three", &[]));
    }
}

#[test]
fn a_malformed_value_is_named_and_fails_even_a_test_that_should_panic() {
    let cases = [
        ("RUNQ_SCHEDULES", "many"),
        ("RUNQ_SCHEDULES", "0"),
        ("RUNQ_SEED", "-1"),
        ("RUNQ_SEED", "18446744073709551616"),
        ("RUNQ_MAX_TIME", "5 weeks"),
        ("RUNQ_MAX_TIME", "-1s"),
        ("RUNQ_MAX_TIME", "inf"),
        ("RUNQ_REPLAY", "runq1-abc"),
        ("RUNQ_REPLAY", "\u{1b}[2J"),
    ];
    for (name, value) in cases {
        for subject in ["plain", "any_panic"] {
            run(subject, &[(name, value)]).fails_with(&format!("{name}={value:?} is not"));
        }
    }
}

#[test]
fn a_failure_is_reported_once_with_a_command_that_replays_it() {
    for subject in ["racy", "fixed_and_racy"] {
        let found = run(subject, &[SEARCH]);
        found.fails_with("one yield was not enough");
        let [(token, command)] = found.replays().collect::<Vec<_>>()[..] else {
            panic!("not one report:\n{}", found.text)
        };
        let (cargo, arguments) = command.split_once(" -- ").unwrap();
        assert_eq!(cargo, "cargo test -p runq-exec-tests --test macros");
        for token in [token, &format!(" {} ", token.to_uppercase())] {
            let variables = [("RUNQ_REPLAY", token)];
            child::run(harness().args(arguments.split(' ')), &variables)
                .fails_with("Replayed from a token")
                .fails_with("one yield was not enough")
                .fails_with("0 passed; 1 failed");
        }
    }
}

#[test]
fn a_token_leaves_other_tests_as_they_were() {
    let found = run("racy", &[SEARCH]);
    let replay = ("RUNQ_REPLAY", found.replays().next().unwrap().0);
    run("also_racy", &[replay]).passes_with("1 passed");
    run("also_racy", &[replay, SEARCH]).fails_with("Found in schedule");
    assert_eq!(draws("three", &[replay]), draws("three", &[]));
}

#[test]
fn a_token_from_outside_the_attribute_is_pointed_out() {
    let failure = Sim::new().check(race).unwrap_err();
    run("racy", &[("RUNQ_REPLAY", failure.token())]).passes_with("applies to no test");
}

#[test]
fn a_search_that_fell_short_says_so_even_when_output_is_captured() {
    let captured = |subject, variables| {
        let name = format!("steering::subject::{subject}");
        child::run(harness().args(["--exact", &name, "--ignored"]), variables)
    };
    captured("no_choice", &[]).passes_with("5 schedules passed, but the search met no choice");
    captured("four_ways", &[("RUNQ_SCHEDULES", "2")]).passes_with("the search is incomplete");
    assert!(!captured("four_ways", &[]).text.contains("schedules"));
    run("four_ways", &[]).passes_with("4 schedules passed, and there are no others");
}

#[test]
fn should_panic_looks_for_its_words_in_the_cause_and_not_in_names_or_paths() {
    for subject in ["overflow_is_refused", "deadlocks_in_this_file"] {
        run(subject, &[])
            .fails_with("panic did not contain expected string")
            .fails_with("replay: RUNQ_REPLAY=");
    }
}

#[test]
fn a_search_that_time_cut_short_says_so_even_when_output_is_captured() {
    let arguments = ["--exact", "steering::subject::three", "--ignored"];
    child::run(harness().args(arguments), &[("RUNQ_MAX_TIME", "0")])
        .passes_with("1 schedule passed, and then the time was up");
}

#[test]
fn a_token_that_matches_no_test_is_pointed_out() {
    let found = run("racy", &[SEARCH]);
    let pasted = format!("RUNQ_REPLAY={}", found.replays().next().unwrap().0);
    run("also_racy", &[("RUNQ_REPLAY", &pasted)]).passes_with("the token matches no test");
    run("racy", &[("RUNQ_REPLAY", &pasted)]).fails_with("replaying the schedule");
}

#[test]
fn a_run_that_ends_the_process_leaves_a_token_that_replays_it() {
    for (subject, words) in [
        ("panics_twice", "the first panic"),
        ("blocks_its_thread", "is still stuck"),
    ] {
        run(subject, &[("RUNQ_SCHEDULES", "1")]).passes_with("1 passed");
        let found = run(subject, &[]);
        let (token, _) = found.fails_with(words).replays().last().unwrap();
        run(subject, &[("RUNQ_REPLAY", token)])
            .fails_with("replaying the schedule")
            .fails_with(words);
    }
}
