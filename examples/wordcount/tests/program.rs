//! Runs the program as a user would.

use std::fs;
use std::path::Path;

use runq_exec_tests::{Outcome, run};
use tempfile::TempDir;

fn wordcount(arguments: &[&Path]) -> Outcome {
    run(env!("CARGO_BIN_EXE_wordcount"), arguments)
}

fn directory(files: &[(&str, &str)]) -> TempDir {
    let directory = TempDir::new().unwrap();
    for (name, text) in files {
        let path = directory.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    directory
}

/// The lines printed by a run that succeeds without a complaint.
fn lines(directory: impl AsRef<Path>) -> Vec<String> {
    let outcome = wordcount(&[directory.as_ref()]);
    assert_eq!((outcome.code, outcome.stderr.as_str()), (Some(0), ""));
    outcome
        .stdout
        .lines()
        .map(|line| line.trim().to_owned())
        .collect()
}

#[test]
fn words_are_summed_over_files_and_ranked() {
    let files = directory(&[
        ("a.txt", "The cat, the hat."),
        ("deep/er/b c", "Élan THE élan isn't"),
    ]);
    assert_eq!(
        lines(&files),
        [
            "files: 2, skipped: 0, words: 8, distinct: 5",
            "3  the",
            "2  élan",
            "1  cat",
            "1  hat",
            "1  isn't"
        ]
    );
}

#[test]
fn more_files_than_the_channels_hold_are_all_counted() {
    let files = directory(&[]);
    for n in 0..300 {
        fs::write(files.path().join(n.to_string()), format!("common w{n}")).unwrap();
    }
    let lines = lines(&files);
    assert_eq!(
        lines[..2],
        [
            "files: 300, skipped: 0, words: 600, distinct: 301",
            "300  common"
        ]
    );
    assert_eq!(lines.len(), 11);
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let clean = lines(directory(&[("a", "one two\none\n")]));
    assert_eq!(clean[1], "2  one");
    assert_eq!(
        lines(directory(&[("a", "\u{feff}one two\r\none\r\n")])),
        clean
    );
}

#[test]
fn an_empty_directory_has_no_words() {
    assert_eq!(
        lines(directory(&[])),
        ["files: 0, skipped: 0, words: 0, distinct: 0"]
    );
}

#[test]
fn hidden_and_target_directories_are_left_out_unless_named() {
    let files = directory(&[
        (".git/a", "hidden"),
        ("target/a", "built"),
        ("src/target", "kept"),
    ]);
    assert_eq!(lines(&files)[1..], ["1  kept"]);
    assert_eq!(lines(files.path().join(".git"))[1..], ["1  hidden"]);
    assert_eq!(lines(files.path().join("target"))[1..], ["1  built"]);
}

#[cfg(unix)]
#[test]
fn only_a_symbolic_link_that_is_named_is_followed() {
    let files = directory(&[("a", "once")]);
    let link = files.path().join("loop");
    std::os::unix::fs::symlink(files.path(), &link).unwrap();
    assert_eq!(lines(&files)[1..], ["1  once"]);
    assert_eq!(lines(link)[1..], ["1  once"]);
}

#[test]
fn an_unreadable_file_is_reported_and_the_rest_are_counted() {
    let files = directory(&[("a", "before"), ("z", "after")]);
    fs::write(files.path().join("image.png"), b"\x89PNG").unwrap();
    let outcome = wordcount(&[files.path()]);
    assert_eq!(outcome.code, Some(0));
    assert!(
        outcome
            .stdout
            .starts_with("files: 2, skipped: 1, words: 2,"),
        "{}",
        outcome.stdout
    );
    assert!(outcome.stderr.contains("image.png"), "{}", outcome.stderr);
    assert!(outcome.stderr.contains("UTF-8"), "{}", outcome.stderr);
}

#[test]
fn a_missing_directory_or_a_file_is_refused_by_name() {
    let files = directory(&[("plain.txt", "text")]);
    for name in ["missing", "plain.txt"] {
        let outcome = wordcount(&[&files.path().join(name)]);
        assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(1), ""));
        assert!(
            outcome.stderr.contains("cannot read the directory"),
            "{}",
            outcome.stderr
        );
        assert!(outcome.stderr.contains(name), "{}", outcome.stderr);
    }
}

#[test]
fn two_directories_are_refused() {
    let outcome = wordcount(&[Path::new("a"), Path::new("b")]);
    assert_eq!(outcome.code, Some(2));
    assert!(
        outcome.stderr.contains("at most one directory"),
        "{}",
        outcome.stderr
    );
}

#[test]
fn the_default_directory_is_the_repository() {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let default = wordcount(&[]);
    assert_eq!(default.code, Some(0), "{}", default.stderr);
    assert_eq!(default.stdout.lines().count(), 11);
    assert_eq!(default.stdout, wordcount(&[&repository]).stdout);
}
