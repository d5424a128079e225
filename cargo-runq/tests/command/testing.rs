//! `test`: which tests run, and what is said of them.

use std::collections::BTreeMap;

use crate::fixture::{Fixture, run};

const MIXED: &str = r#"
    fn main() {}
    #[test] fn passes() { println!("quiet words") }
    #[test] fn panics() { println!("last words"); panic!("the cause") }
    #[test] fn errs() -> Result<(), &'static str> { Err("the error") }
    #[test] fn aborts() { std::process::abort() }
    #[test] #[should_panic] fn panics_as_it_should() { panic!() }
    #[test] #[should_panic] fn stays_calm() {}
    #[test] #[ignore] fn waits() {}
"#;

fn outcomes(project: &Fixture) -> String {
    let lines = project.report().into_iter();
    let lines = lines.map(|(name, line)| format!("{name} {}", line["outcome"].as_str().unwrap()));
    Vec::from_iter(lines).join(", ")
}

#[test]
#[ignore = "builds a project"]
fn each_test_has_a_line_in_the_report_and_on_the_console() {
    let project = Fixture::app("", MIXED);
    // libtest frames a test's output differently when it has one thread.
    for threads in ["1", "2"] {
        let mut command = project.command("test --real --report report.jsonl");
        let ran = run(command.env("RUST_TEST_THREADS", threads));
        ran.exits(1)
            .says("2 passed, 4 failed, 1 ignored")
            .says("\n    last words\n");
        for noise in [
            "quiet words",
            "running 1 test",
            "test result",
            "FAILED",
            "failures:",
            "\r",
        ] {
            ran.never_says(noise);
        }
        assert_eq!(
            outcomes(&project),
            "aborts failed, errs failed, panics failed, panics_as_it_should passed, \
             passes passed, stays_calm failed, waits ignored"
        );
        let report = project.report();
        for (name, reason) in [
            ("aborts", "SIGABRT"),
            ("errs", "the error"),
            ("panics", "the cause"),
            ("stays_calm", "did not panic"),
        ] {
            let line = &report[name];
            assert!(line["reason"].as_str().unwrap().contains(reason), "{line}");
            assert_eq!(
                (&line["target"], &line["schedules"]),
                (&"app".into(), &1.into())
            );
            assert!(line.get("token").is_none());
        }
    }
}

#[test]
#[ignore = "builds a project"]
fn filters_select_as_in_libtest() {
    let project = Fixture::app("", MIXED);
    for (filters, selected) in [
        ("pass", "passes passed"),
        (
            "-- should waits",
            "panics_as_it_should passed, waits ignored",
        ),
        ("pa -- --skip panics", "passes passed"),
        ("-- --exact pass passes", "passes passed"),
        ("-- --ignored", "waits passed"),
        ("waits -- --include-ignored", "waits passed"),
        ("nothing", ""),
    ] {
        project
            .runq(&format!("test --real --report report.jsonl {filters}"))
            .exits(0);
        assert_eq!(outcomes(&project), selected, "{filters}");
    }
    project
        .runq("test --real pass -- --list")
        .prints("passes: test");
    project
        .runq("test --real pass -- --show-output")
        .says("quiet words");
    let ran = project.runq("test --real pass -- --nocapture");
    assert!(ran.stdout.contains("quiet words"));
}

#[test]
#[ignore = "builds a project"]
fn a_test_runs_where_and_with_what_cargo_would_give_it() {
    let project = Fixture::empty();
    project.file(
        "Cargo.toml",
        "[workspace]\nmembers = ['crates/*']\nresolver = '3'",
    );
    project
        .package("crates/app", "app", "")
        .file("crates/app/src/main.rs", "fn main() {}");
    let test = r#"#[test] fn sees() {
        assert_eq!(std::env::current_dir().unwrap().to_str(), Some(env!("CARGO_MANIFEST_DIR")));
        assert_eq!(std::env::var("CARGO_PKG_NAME").unwrap(), "app");
        assert!(std::env::var("RUNQ_SEED").is_err());
        assert!(std::process::Command::new(env!("CARGO_BIN_EXE_app")).status().unwrap().success());
        std::fs::write("written", "here").unwrap();
    }"#;
    project.file("crates/app/tests/place.rs", test);
    let ran = run(project.command("test --real").env("RUNQ_SEED", "1"));
    ran.exits(0).says("app::place sees");
    assert_eq!(project.read("crates/app/written"), "here");
}

#[test]
#[ignore = "builds a project"]
fn the_number_of_tests_at_a_time_is_honoured() {
    let project = Fixture::app(
        "",
        r#"use std::{fs, time::{Duration, Instant}};
           fn main() {}
           // It passes only if the other test starts before it ends.
           #[test] fn first() {
               let start = Instant::now();
               let patience = std::env::var("PATIENCE").unwrap().parse().unwrap();
               while fs::remove_file("started").is_err() {
                   assert!(start.elapsed() < Duration::from_secs(patience), "alone");
                   std::thread::yield_now();
               }
           }
           #[test] fn second() { fs::write("started", "").unwrap() }"#,
    );
    for (words, variable, is_alone) in [
        ("", "1", true),
        ("--test-threads 1", "2", true),
        ("-- --test-threads=1", "2", true),
        ("--test-threads 2", "1", false),
    ] {
        _ = std::fs::remove_file(project.root.join("started"));
        let mut command = project.command(&format!("test --real {words}"));
        command.env("PATIENCE", if is_alone { "1" } else { "60" });
        run(command.env("RUST_TEST_THREADS", variable)).exits(is_alone.into());
    }
}

#[test]
#[ignore = "builds a project"]
fn doc_tests_and_custom_harnesses_are_run_or_named() {
    let project = Fixture::app("[[test]]\nname = 'own'\nharness = false", "fn main() {}");
    project.file("tests/own.rs", "fn main() { std::process::exit(3) }");
    project.file(
        "src/lib.rs",
        "//! ```\n//! assert_eq!(app::ONE, 1);\n//! ```\npub const ONE: u8 = 1;",
    );
    let ran = project.runq("test --real --report report.jsonl");
    ran.exits(1)
        .says("exit status: 3")
        .says("Skipped any doc tests of app");
    assert_eq!(outcomes(&project), "own failed");
    let ran = project.runq("test --no-preempt");
    ran.exits(0)
        .says("Skipped app::own, which has a custom harness");
    assert!(
        project
            .runq("test --real --doc")
            .exits(0)
            .stdout
            .contains("1 passed")
    );
}

#[test]
#[ignore = "builds a project"]
fn an_option_outranks_a_variable_and_that_outranks_the_metadata() {
    let project = Fixture::app(
        "[workspace.metadata.runq]\nschedules = 2\nseed = 9\nno-preempt = true\n\
         [package.metadata.runq]\nschedules = 3\nonce = ['slow']\nreal = ['db::*', 'mistyped', '*reads']",
        "fn main() {} #[test] fn plain() {} #[test] fn slow() {} mod db { #[test] fn reads() {} }",
    );
    let with = |words: &str, variables: &[(&str, &str)]| {
        run(project
            .command(words)
            .envs(BTreeMap::from_iter(variables.iter().copied())))
    };
    with("test plain", &[]).says("1 test for up to 3 schedules each, with --seed=9 --no-preempt");
    let variables = [("RUNQ_SCHEDULES", "4"), ("RUNQ_MAX_TIME", "1m")];
    with("test plain", &variables).says("up to 4 schedules or 60s each");
    with("test plain --schedules 5", &variables).says("up to 5 schedules or 60s each");
    with("test slow --schedules 5", &[]).says("up to 1 schedule each");

    let ran = with("test db --report report.jsonl", &[]);
    ran.exits(0)
        .says("names `mistyped`, but app has no such test")
        .says("names `*reads`, but app has no such test; a `*` stands")
        .never_says("names `db");
    assert_eq!(outcomes(&project), "db::reads unsimulated");
}
