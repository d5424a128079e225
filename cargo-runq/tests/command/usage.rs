//! The help, and what is refused before anything is built.

use crate::fixture::{Fixture, run};

#[test]
fn the_help_names_each_subcommand_and_option() {
    let project = Fixture::empty();
    let help = project.runq("--help");
    for name in ["run", "build", "check", "bench", "test"] {
        assert!(help.exits(0).stdout.contains(&format!("\n  {name} ")));
    }
    let help = project.runq("test --release --help");
    let options = "schedules max-time seed replay real multi-thread no-preempt no-swap jitter faults timeout shard report";
    for name in options.split(' ') {
        assert!(
            help.exits(0).stdout.contains(&format!("  --{name} ")),
            "{name}"
        );
    }
}

#[test]
fn outside_a_project_it_names_the_cause_and_the_cure() {
    let folder = Fixture::empty();
    for (words, status) in [("run", 101), ("test", 2)] {
        let ran = folder.runq(words);
        ran.exits(status)
            .says("could not find `Cargo.toml`")
            .says("--manifest-path");
    }
}

#[test]
fn a_bad_option_is_refused_by_name() {
    let folder = Fixture::empty();
    for (words, complaint) in [
        ("--schedule 5", "a similar argument exists: '--schedules'"),
        ("--release --no-prempt", "'--no-prempt'"),
        ("--schedules 0", "a whole number from 1 up"),
        ("--schedules", "a value is required for '--schedules"),
        ("--max-time 5parsecs", "a time such as"),
        ("--watchdog 0s", "a time above zero"),
        ("--real --timeout 0s", "a time above zero"),
        ("--jitter=-1s", "a time such as"),
        ("--seed often", "`random` or a whole number"),
        ("--shard 0/2", "K from 1 to N"),
        ("--shard 3/2", "K from 1 to N"),
        ("--test-threads 0", "--test-threads"),
        ("--real --seed 1", "cannot be used with '--seed"),
        ("--doc", "--real --doc"),
        ("-- --exat", "'--exact'"),
    ] {
        folder
            .runq(&format!("test {words}"))
            .exits(2)
            .says(complaint);
    }
}

#[test]
fn bad_metadata_is_refused_by_name() {
    for (table, complaint) in [
        (
            "[package.metadata.runq]\nschedule = 5",
            "unknown key `schedule` in [package.metadata.runq]",
        ),
        (
            "[package.metadata.runq]\nmax-time = 'long'",
            "for `max-time`",
        ),
        (
            "[package.metadata.runq]\nmulti-thread = 1",
            "expected true or false",
        ),
        (
            "[package.metadata.runq]\nonce = 'a'",
            "a list of test names",
        ),
        ("[package.metadata.runq-exec]", "has a table `runq-exec`"),
        ("[package.metadata]\nrunq = 1", "must be a table"),
        (
            "[workspace.metadata.runq]\nseeds = 1",
            "`seeds` in [workspace.metadata.runq]",
        ),
    ] {
        Fixture::app(table, "")
            .runq("test")
            .exits(2)
            .says(complaint);
    }
}

#[test]
fn a_bad_variable_is_refused_by_name() {
    let project = Fixture::app("", "");
    for name in ["RUNQ_SCHEDULES", "RUNQ_SEED", "RUNQ_MAX_TIME"] {
        let ran = run(project.command("test").env(name, "lots"));
        ran.exits(2)
            .says(&format!("invalid value \"lots\" for {name}"));
    }
}

#[test]
fn a_report_that_cannot_be_written_is_refused() {
    let ran = Fixture::app("", "").runq("test --report absent/report.jsonl");
    ran.exits(2).says("could not create absent/report.jsonl");
}

#[test]
fn a_patch_of_tokio_in_cargos_config_is_refused() {
    let project = Fixture::app("", "");
    project.file(".cargo/config.toml", "patch.crates-io.tokio.path = 'fork'");
    project
        .runq("check")
        .exits(101)
        .says("move that patch into `Cargo.toml`");
}
