//! A build script runs in the project, and runs again when it would under cargo.

use std::fs;
use std::process::Command;

use crate::fixture::{Fixture, run};

/// Prints what the script has put in the variable `MADE`.
const MAIN: &str = r#"fn main() { print!("{}", env!("MADE")) }"#;

fn commit_all(project: &Fixture) {
    for words in [
        "init",
        "add .",
        "-c user.name=a -c user.email=a@example.com -c commit.gpgsign=false commit -m all",
        "-c tag.gpgsign=false tag v1",
    ] {
        let mut git = Command::new("git");
        run(git.args(words.split(' ')).current_dir(&project.root)).exits(0);
    }
}

#[test]
#[ignore = "builds a project"]
fn what_a_script_replaces_or_adds_is_the_projects() {
    let main = r#"mod v; fn main() { print!("{}", v::WORD) }"#;
    let project = Fixture::app("", main);
    let script = r#"fn main() {
        println!("cargo::rerun-if-changed=input");
        let word = std::fs::read_to_string("input").unwrap();
        std::fs::write("draft", format!("pub const WORD: &str = {word:?};")).unwrap();
        std::fs::rename("draft", "src/v.rs").unwrap();
        std::fs::write("added", word).unwrap();
    }"#;
    project.file("build.rs", script).file("src/v.rs", "");
    project.file("input", "old").runq("run").prints("old");
    project.file("input", "new").runq("run").prints("new");
    project.file("src/main.rs", main).runq("run").prints("new");
    project.file("unnamed", "");
    project.runq("run").prints("new").never_says("Compiling");
    assert_eq!(project.read("added"), "new");
    assert!(project.read("src/v.rs").contains("new"));
}

#[test]
#[ignore = "builds a project"]
fn a_script_sees_the_real_folder_repository_and_variables() {
    let project = Fixture::app("[features]\ndefault = ['c++']\n'c++' = []", MAIN);
    let script = r#"use std::{env, fs, process::Command};
    fn main() {
        assert_eq!(env::current_dir().unwrap().to_str(), Some(env!("CARGO_MANIFEST_DIR")));
        assert_eq!(env::var("CARGO_MANIFEST_PATH").unwrap(), env!("CARGO_MANIFEST_PATH"));
        assert!(env::var("CARGO_FEATURE_C++").is_ok());
        assert!(!env::vars().any(|(name, _)| name.ends_with("_WRAPPER")));
        let entries = fs::read_dir(".").unwrap().flatten();
        let files = entries.filter(|it| it.file_type().unwrap().is_file());
        let mut names = Vec::from_iter(files.map(|it| it.file_name()));
        names.sort();
        let git = Command::new("git").args(["describe", "--tags", "--dirty"]).output().unwrap();
        println!("cargo::rustc-env=MADE={names:?} {}", String::from_utf8_lossy(&git.stdout));
    }"#;
    commit_all(project.file("build.rs", script));
    project
        .runq("run")
        .prints(r#"["Cargo.toml", "build.rs"] v1"#);
}

#[test]
#[ignore = "builds a project"]
fn a_script_that_names_no_input_runs_again_for_any_file_of_its_package() {
    let project = Fixture::app("exclude = ['/notes']\n[workspace]", MAIN);
    let script = r#"fn main() {
        let words = std::fs::read_dir("data").unwrap().flatten();
        let mut words = Vec::from_iter(words.flat_map(|it| std::fs::read_to_string(it.path())));
        words.sort();
        println!("cargo::rustc-env=MADE={}", words.join(" "));
    }"#;
    project
        .file("build.rs", script)
        .file(".gitignore", "ignored");
    let is_fresh_after = |path| {
        let ran = project.file(path, "").runq("run");
        ran.exits(0).never_says("Compiling");
    };
    project.file("data/1", "a").runq("run").prints("a");
    project.package("inner", "inner", "");
    for path in [".hidden", "notes/today", "inner/file", "target/file"] {
        is_fresh_after(path);
    }
    project.cargo("generate-lockfile").exits(0);
    is_fresh_after(".hidden");
    project.file("data/1", "b").runq("run").prints("b");
    commit_all(&project);
    project.file("data/2", "c").runq("run").prints("b c");
    is_fresh_after("ignored");
    fs::remove_file(project.root.join("data/2")).unwrap();
    project.runq("run").prints("b");

    project.package(".", "app", "include = ['/data']");
    project.runq("run").prints("b");
    is_fresh_after("other");
    project.file("data/1", "d").runq("run").prints("d");
}

#[test]
#[ignore = "builds a project"]
fn a_script_that_fails_is_reported_as_under_cargo() {
    let project = Fixture::app("", MAIN);
    project.file("build.rs", r#"fn main() { panic!("the cause") }"#);
    let ran = project.runq("check");
    ran.exits(101)
        .says("panicked at build.rs:1:13")
        .says("exit status: 101");
    project.file("build.rs", "fn main() { std::process::abort() }");
    project.runq("check").exits(101).says("SIGABRT");
}
