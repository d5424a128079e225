//! What depends on how Cargo builds a test: the command in its report, and the feature `sim`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::child::{self, Outcome};

const RACY: &str = "
mod r#mod {
    #[runq_exec::test]
    async fn racy() {
        assert_eq!(runq_exec::sim::choose(2), 0);
    }
}
";

/// Writes a package that is a workspace of its own.
fn package(name: &str, features: &str, more: &str, files: &[(&str, &str)]) -> PathBuf {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let library = serde_json::to_string(&repository.join("runq-exec")).unwrap();
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let manifest = format!(
        "[workspace]\n[package]\nname = '{name}'\nedition = '2024'\n[dependencies]\n\
         runq-exec = {{ path = {library}, default-features = false, features = {features} }}\n{more}"
    );
    for (path, text) in [("Cargo.toml", &*manifest)].iter().chain(files) {
        let path = root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    // The same versions as this build's, which are therefore already downloaded.
    fs::copy(repository.join("Cargo.lock"), root.join("Cargo.lock")).unwrap();
    root
}

fn cargo(root: &Path, command: &str, variables: &[(&str, &str)]) -> Outcome {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(command.split(' ').skip(1)).current_dir(root);
    cargo.env("CARGO_NET_OFFLINE", "true");
    cargo.env("CARGO_TARGET_DIR", root.with_file_name("commands"));
    child::run(&mut cargo, variables)
}

#[test]
#[ignore = "starts cargo, so `.ci/full` runs it"]
fn slow_the_printed_command_replays_a_failure_in_every_kind_of_target() {
    let program = format!("fn main() {{}}{RACY}");
    let files = [
        ("src/lib.rs", RACY),
        ("src/bin/a-tool.rs", &program),
        ("examples/an-example.rs", &program),
        ("tests/a-file.rs", RACY),
        ("elsewhere.rs", RACY),
    ];
    let more = "[features]\ndefault = ['usual']\nusual = []\nextra = []\n\
                [[test]]\nname = 'declared'\npath = 'elsewhere.rs'\nrequired-features = ['extra']";
    let root = package("a-package", "['macros', 'sim']", more, &files);
    let everything = "cargo test --all-targets --features extra --no-fail-fast";
    let found = cargo(&root, everything, &[("RUNQ_SCHEDULES", "100")]);
    assert_eq!(found.replays().count(), files.len(), "{}", found.text);
    found.fails_with("cargo test -p a-package --lib --features extra -- --exact");
    for (token, command) in found.replays() {
        cargo(&root, command, &[("RUNQ_REPLAY", token)]).fails_with("Replayed from a token");
    }
}

/// Finds `count` failures, and replays each with the command that its report gives.
#[track_caller]
fn assert_commands_replay(root: &Path, count: usize) -> Outcome {
    let everything = "cargo test --all-targets --no-fail-fast";
    let found = cargo(root, everything, &[("RUNQ_SCHEDULES", "100")]);
    assert_eq!(found.replays().count(), count, "{}", found.text);
    for (token, command) in found.replays() {
        cargo(root, command, &[("RUNQ_REPLAY", token)]).fails_with("Replayed from a token");
    }
    found
}

#[test]
#[ignore = "starts cargo, so `.ci/full` runs it"]
fn slow_the_printed_command_tells_a_package_from_a_dependency_of_the_same_name() {
    // Cargo lets a version be shared only across sources, so a folder stands in for a registry.
    let config = "registries.local.index = 'file:///unused'\n\
                  source.local.registry = 'file:///unused'\n\
                  source.local.replace-with = 'folder'\n\
                  source.folder.directory = 'vendor'";
    // The package's own version is 0.0.0.
    for (name, version) in [("namesake", "1.0.0"), ("same-version", "0.0.0")] {
        let manifest = format!("[package]\nname = '{name}'\nversion = '{version}'");
        let files = [
            ("src/lib.rs", RACY),
            (".cargo/config.toml", config),
            ("vendor/other/Cargo.toml", &manifest),
            ("vendor/other/.cargo-checksum.json", r#"{"files":{}}"#),
            ("vendor/other/src/lib.rs", ""),
        ];
        let more = format!("other = {{ package = '{name}', version = '*', registry = 'local' }}");
        assert_commands_replay(&package(name, "['macros', 'sim']", &more, &files), 1);
    }
}

#[test]
#[ignore = "starts cargo, so `.ci/full` runs it"]
fn slow_the_printed_command_finds_an_example_that_is_named_as_its_package() {
    let program = format!("fn main() {{}}{RACY}");
    let files = [("src/lib.rs", ""), ("examples/shown.rs", &program)];
    let root = package("shown", "['macros', 'sim']", "", &files);
    assert_commands_replay(&root, 1).fails_with("cargo test -p shown --example shown --");
}

#[test]
#[ignore = "starts cargo, so `.ci/full` runs it"]
fn slow_the_printed_command_finds_an_example_that_is_a_library() {
    let files = [("src/lib.rs", ""), ("examples/plugin/main.rs", RACY)];
    let more = "[[example]]\nname = 'plugin'\ncrate-type = ['lib']";
    let root = package("pluggable", "['macros', 'sim']", more, &files);
    assert_commands_replay(&root, 1).fails_with("cargo test -p pluggable --example plugin --");
}

#[test]
#[ignore = "starts cargo, so `.ci/full` runs it"]
fn slow_without_the_simulation_only_a_real_test_compiles() {
    let files = [
        ("src/lib.rs", "#[runq_exec::test(real)] async fn real() {}"),
        (
            "tests/default.rs",
            "#[runq_exec::test] async fn simulated() {}",
        ),
    ];
    let root = package("no-sim", "['macros']", "", &files);
    cargo(&root, "cargo test --lib", &[]).passes_with("1 passed");
    cargo(&root, "cargo test --test default", &[])
        .fails_with("needs runq-exec's feature `sim`")
        .fails_with("due to 1 previous error");
}
