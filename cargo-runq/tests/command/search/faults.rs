//! `--faults`: each class on `tests/search`, and the verdicts of tests that are told of a fault.

use super::{project, search};
use crate::fixture::Fixture;

/// Each bug of the class is found, shrunk to one fault at a line of its own, and replayed without
/// `--faults`. Every other test passes, and so do the bugs without the class.
fn assert_finds_only_bugs(class: &str, bugs: usize) {
    let project = project();
    let words = format!("--test faults --schedules 200 --faults {class} -- {class}::");
    let (ran, lines) = search(&project, &words);
    for (name, line) in &lines {
        if line["outcome"] == "ignored" {
            continue;
        } else if !name.ends_with("::bug") {
            assert_eq!(line["outcome"], "passed", "{line}\n{}", ran.stderr);
            continue;
        }
        assert_eq!(line["outcome"], "failed", "{line}");
        let [fault] = &line["faults"]["met"].as_array().unwrap()[..] else {
            panic!("{line}");
        };
        assert_eq!(fault["class"], class);
        assert!(
            fault["line"].as_str().unwrap().starts_with("tests/faults/"),
            "{line}"
        );
        let words = format!("--test faults --replay {}", line["token"].as_str().unwrap());
        let replayed = &search(&project, &words).1[name];
        assert_eq!(replayed["kind"], line["kind"]);
        assert_eq!(replayed["faults"]["met"], line["faults"]["met"]);
    }
    ran.exits(1)
        .says(&format!(" {bugs} failed"))
        .never_says("Not repeatable");
    let (ran, _) = search(
        &project,
        &format!("--test faults --schedules 20 -- {class}::"),
    );
    ran.exits(0).never_says(" tried");
}

#[test]
#[ignore = "builds a project"]
fn net_finds_its_bugs() {
    assert_finds_only_bugs("net", 9);
}

#[test]
#[ignore = "builds a project"]
fn silence_finds_its_bugs() {
    assert_finds_only_bugs("silence", 2);
}

#[test]
#[ignore = "builds a project"]
fn disk_finds_its_bugs() {
    assert_finds_only_bugs("disk", 11);
    let words = "--test faults --faults disk --schedules 2 -- --ignored disk::spares";
    search(&project(), words)
        .0
        .exits(0)
        .says("1 test had no fault to try");
}

#[test]
#[ignore = "builds a project"]
fn clock_finds_its_bugs() {
    assert_finds_only_bugs("clock", 2);
}

#[test]
#[ignore = "builds a project"]
fn late_finds_its_bugs() {
    assert_finds_only_bugs("late", 3);
}

#[test]
#[ignore = "builds a project"]
fn schedule_one_has_no_fault_and_the_next_have_one_each() {
    let project = project();
    for (schedules, faults) in [(1, 0), (4, 3)] {
        let words =
            format!("--test faults --faults all --schedules {schedules} -- disk::rename::fixed");
        let (ran, lines) = search(&project, &words);
        assert_eq!(lines["disk::rename::fixed"]["faults"]["tried"], faults);
        ran.exits(0)
            .says("left to try")
            .says(&format!("in all; {faults} faults tried"));
    }
}

const STORE: &str = r#"
use std::{fs, io, thread};

pub fn save(name: &str) -> io::Result<()> {
    fs::write(std::env::temp_dir().join(name), "text")
}

pub fn save_or_panic() {
    save("data").unwrap();
}

pub fn save_on_a_thread() -> thread::Result<()> {
    thread::spawn(save_or_panic).join()
}

#[track_caller]
pub fn save_for_caller() {
    save("data").unwrap();
}

pub fn write_with(write: impl FnOnce(&mut fs::File) -> io::Result<()>) -> io::Result<fs::File> {
    let mut file = fs::File::create(std::env::temp_dir().join("data"))?;
    _ = write(&mut file);
    Ok(file)
}

pub fn load_missing() -> io::Result<Vec<u8>> {
    fs::read(std::env::temp_dir().join("missing"))
}

pub fn save_or_hang() {
    if save("data").is_err() {
        thread::sleep(std::time::Duration::from_secs(60));
    }
}

fn main() {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test] fn told_returns() -> io::Result<()> { save("data") }
    #[test] fn told_unwraps() { save("data").unwrap() }
    #[test] fn told_expects() { save("data").expect("it is saved") }
    #[test] fn told_by_hand() { if let Err(_) = save("data") { panic!("not saved") } }
    #[test] fn told_on_a_thread() {
        let (done, wait) = std::sync::mpsc::channel();
        let other = done.clone();
        thread::spawn(move || other.send(save("data").unwrap()));
        wait.recv().unwrap();
    }
    #[test] fn fails_in_the_code() { save_or_panic() }
    #[test] fn fails_in_the_code_on_a_thread() { save_on_a_thread().unwrap() }
    #[test] fn fails_an_assertion() { assert_eq!(save("data").ok(), Some(())) }
    #[test] fn fails_for_none() { save("data").ok().expect("saved: yes") }
    #[test] fn fails_by_a_crash() { save("data").unwrap_or_else(|_| std::process::abort()) }
    #[test] fn told_beside_scaffolding() {
        assert!(fs::write(std::env::temp_dir().join("fixture"), "text").is_ok());
        save("data").unwrap()
    }
    #[test] fn told_deep_in_an_arm() {
        match save("data") {
            Ok(()) => {}
            Err(_) => {
                println!("no luck");
                panic!("not saved")
            }
        }
    }
    #[test] fn fails_after_an_arm() {
        match save("data").or(Ok::<_, ()>(())) {
            Err(_) => {}
            Ok(_) => if fs::read(std::env::temp_dir().join("data")).is_ok_and(|it| it.is_empty()) { panic!("lost") }
        }
    }
    #[test] fn fails_in_a_tracked_function() { save_for_caller() }
    #[test] fn fails_in_a_closure() {
        let file = write_with(|file| io::Write::write_all(file, b"text")).unwrap();
        assert_eq!(file.metadata().unwrap().len(), 4);
    }
    #[test] fn fails_by_a_guards_timeout() {
        let (done, wait) = std::sync::mpsc::channel();
        thread::spawn(move || done.send(save_or_hang()));
        wait.recv_timeout(std::time::Duration::from_secs(5)).unwrap();
    }
    #[test] fn has_none() { assert_eq!(load_missing().unwrap_err().kind(), io::ErrorKind::NotFound) }
    #[test] fn is_spared() { save_or_panic() }
    #[test] fn leaves_a_file() { _ = fs::write("left", "all of it") }
}
"#;

const METADATA: &str =
    "[package.metadata.runq]\nfaults = ['disk', 'clock']\ntests.'tests::is_spared'.faults = []";

#[test]
#[ignore = "builds a project"]
fn a_test_that_is_told_passes_and_failures_with_one_cause_are_grouped() {
    let project = Fixture::app(METADATA, STORE);
    let (ran, lines) = search(&project, "--schedules 30 --junit junit.xml");
    for (name, line) in &lines {
        assert_eq!(
            line["outcome"] == "failed",
            name.contains("fails_"),
            "{line}\n{}",
            ran.stderr
        );
        if line["outcome"] == "passed" {
            let was_told = line["faults"]["told"].as_u64() > Some(0);
            assert_eq!(was_told, name.contains("told_"), "{line}");
        }
    }
    let cause = "a panic at src/main.rs:9:18";
    ran.exits(1)
        .says("--faults=disk,clock --replay")
        .says("fail its open of `data` with `EIO`, at src/main.rs:5")
        .says("The cause is that of tests::fails_in_the_code")
        .says(&format!("Cause {cause}: tests::fails_in_the_code"))
        .says("1 test had no fault to try")
        .says("spared in the test's own calls")
        .never_says("nobody awaited it");
    assert_eq!(
        project
            .read("junit.xml")
            .matches(&format!(r#"name="cause" value="{cause}""#))
            .count(),
        2
    );
    assert_eq!(project.read("left"), "all of it");

    let token = lines["tests::fails_in_the_code"]["token"].as_str().unwrap();
    let (replayed, _) = search(&project, &format!("--faults all --replay {token}"));
    replayed
        .exits(1)
        .says("Replayed from a token, with 1 deviation");
}

#[test]
#[ignore = "builds a project"]
fn a_dependency_is_not_taken_for_the_test_that_has_its_name() {
    let manifest = "[dev-dependencies]\nstore.path = 'store'\n[workspace]\nexclude = ['store']";
    let save = "pub fn save() { _ = std::fs::write(std::env::temp_dir().join(\"a\"), \"a\") }";
    let test = r#"#[test] fn writes() {
        store::save();
        assert_eq!(std::fs::write(std::env::temp_dir().join("b"), "b").ok(), Some(()));
    }"#;
    let project = Fixture::empty();
    (project.package(".", "app", manifest))
        .file("tests/store.rs", "")
        .file("tests/other.rs", test)
        .package("store", "store", "")
        .file("store/src/lib.rs", save);
    // No code of the workspace's uses a file, so the test's own write is no scaffolding.
    let (ran, _) = search(&project, "--test other --faults disk --schedules 50");
    ran.exits(1).says("of `b`");
}

const SERVER: &str = r#"
use std::io;
use std::net::{TcpListener, TcpStream};

pub fn accept(listener: &TcpListener) -> io::Result<TcpStream> {
    Ok(listener.accept()?.0)
}

pub fn serve(listener: &TcpListener) -> io::Result<()> {
    accept(listener).map(drop)
}

fn main() {}

#[cfg(test)]
mod tests {
    use super::*;

    fn connected() -> TcpListener {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        listener
    }

    #[test] fn own() { connected().accept().unwrap(); }
    #[test] fn wrapped() { accept(&connected()).unwrap(); }
    #[test] fn served() { serve(&connected()).unwrap() }
}
"#;

#[test]
#[ignore = "builds a project"]
fn a_failed_accept_is_the_fault_of_whoever_calls_it() {
    let (ran, lines) = search(&Fixture::app("", SERVER), "--schedules 30 --faults net");
    for (name, outcome) in [
        ("own", "passed"),
        ("wrapped", "passed"),
        ("served", "failed"),
    ] {
        let line = &lines[&format!("tests::{name}")];
        assert_eq!(line["outcome"], outcome, "{line}\n{}", ran.stderr);
    }
}

#[test]
fn an_unknown_class_is_refused() {
    let expected = "unknown class of fault `dsk`; expected any of net, silence, disk, clock, late";
    let project = Fixture::app("[package.metadata.runq]\nfaults = 'dsk'", "fn main() {}");
    project
        .runq("test --faults net,dsk")
        .exits(2)
        .says(expected);
    project
        .runq("test --faults none,disk")
        .exits(2)
        .says("`none` cannot go with a class");
    project
        .runq("test")
        .exits(2)
        .says("for `faults` in")
        .says(expected);
}
