//! What a search tells CI, and the metadata that decides whether it fails the run.

use std::ffi::OsStr;

use quick_xml::events::Event;

use super::{search, search_with};
use crate::fixture::Fixture;

const SOURCE: &str = r#"
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
fn main() {}

#[test]
fn racy() {
    println!("::error::forged \x1b[31m<&]]>\0");
    let count = AtomicU8::new(0);
    let add = || count.store(count.load(SeqCst) + 1, SeqCst);
    std::thread::scope(|scope| _ = (scope.spawn(add), scope.spawn(add)));
    assert!(count.into_inner() == 2, "100%, \"lost\"\n<one>");
}

#[test]
fn threaded() {
    std::thread::spawn(|| ()).join().unwrap();
}

#[test]
#[ignore]
fn ignored() {}

/// Each fails if the other runs at the same time.
fn take_turn() {
    use std::os::linux::net::SocketAddrExt;
    use std::os::unix::net::{SocketAddr, UnixListener};
    let name = SocketAddr::from_abstract_name(env!("CARGO_MANIFEST_DIR")).unwrap();
    let _held = UnixListener::bind_addr(&name).ok().expect("it is taken");
    std::process::Command::new("sleep").arg("0.3").status().unwrap();
}

#[test]
fn child_one() {
    take_turn();
}

#[test]
fn child_two() {
    take_turn();
}
"#;

fn project(metadata: &str) -> Fixture {
    Fixture::app(
        &format!("[package.metadata.runq]\nserial = ['child_*']\n{metadata}"),
        SOURCE,
    )
}

fn line_of_failure() -> usize {
    1 + SOURCE.lines().position(|it| it.contains("100%")).unwrap()
}

#[test]
#[ignore = "builds a project"]
fn each_format_has_the_failure_and_keeps_its_text_as_text() {
    let project = project("");
    let repository = project.root.parent().unwrap().as_os_str();
    let variables = [
        ("GITHUB_ACTIONS", OsStr::new("true")),
        ("GITHUB_WORKSPACE", repository),
    ];
    let (ran, lines) = search_with(&project, "--junit junit.xml --test-threads 2", &variables);
    ran.exits(1).says("2 unsimulated");

    let (line, failure) = (line_of_failure(), &lines["racy"]);
    assert_eq!(
        failure["location"],
        serde_json::json!({"file": "src/main.rs", "line": line})
    );
    assert!(
        failure["message"]
            .as_str()
            .unwrap()
            .ends_with("100%, \"lost\"\n<one>"),
        "{failure}"
    );
    assert!(failure["duration"].as_f64() > Some(0.0));
    let replay = failure["replay"].as_str().unwrap();
    project
        .runq(replay.strip_prefix("cargo runq ").unwrap())
        .exits(1)
        .says("<one>");

    let token = ran
        .stderr
        .lines()
        .find_map(|it| it.strip_prefix("::stop-commands::"));
    let (text, commands) = ran
        .stderr
        .split_once(&format!("\n::{}::\n", token.unwrap()))
        .unwrap();
    assert!(text.contains("::error::forged"));
    let start =
        format!("::error file=my project/src/main.rs,line={line},title=app%3A%3Abin/app racy::");
    assert!(
        commands.starts_with(&start) && commands.lines().count() == 1,
        "{commands}"
    );
    assert!(commands.contains("100%25, \"lost\"%0A<one>"), "{commands}");

    let xml = project.read("junit.xml");
    let (mut reader, mut elements) = (quick_xml::Reader::from_str(&xml), Vec::new());
    while let Some(event) = Some(reader.read_event().unwrap()).filter(|it| *it != Event::Eof) {
        if let Event::Start(start) = event {
            assert!(start.attributes().all(|it| it.is_ok()));
            elements.push(format!("{:?}", start.name()));
        }
    }
    let count = |name| elements.iter().filter(|it| it.contains(name)).count();
    assert_eq!(
        ["testcase", "failure", "skipped"].map(count),
        [5, 1, 1],
        "{xml}"
    );
    assert!(
        xml.contains("forged &lt;&amp;]]&gt;\n") && !xml.contains(['\0', '\x1b']),
        "{xml}"
    );
}

#[test]
#[ignore = "builds a project"]
fn a_run_that_is_stopped_does_not_look_like_a_pass_in_junit() {
    let source = r#"fn main() {}
        #[test]
        fn interrupts() {
            let command = std::os::unix::process::parent_id().to_string();
            std::process::Command::new("sh").args(["-c", "kill -INT $0", &command]).status().unwrap();
            loop { std::thread::park() }
        }"#;
    let project = Fixture::app("", source);
    project.runq("test --real --junit junit.xml");
    let xml = project.read("junit.xml");
    assert!(xml.contains("stopped before this test ended"), "{xml}");
}

#[test]
#[ignore = "builds a project"]
fn a_known_failure_is_shown_and_fails_nothing_and_one_that_passes_is_named() {
    let project = project("known = ['racy', 'threaded']");
    let (ran, lines) = search(&project, "-- racy threaded");
    (ran.exits(0)
        .says("KNOWN FAIL")
        .says("<one>")
        .says("1 known to fail"))
    .says("threaded has passed, though the metadata lists it under `known`");
    let token = lines["racy"]["token"].as_str().unwrap();
    assert_eq!(lines["racy"]["outcome"], "known");
    let (thin, _) = search(&project, "--schedules 1 racy");
    thin.exits(0).says("THIN").never_says("under `known`");
    search(&project, &format!("--replay {token}")).0.exits(1);
}

#[test]
#[ignore = "builds a project"]
fn an_unsimulated_test_is_denied_unless_it_is_listed_as_real() {
    let project = project("real = ['child_two']");
    search(&project, "child_one").0.exits(0);
    search(&project, "--deny-unsimulated child_two").0.exits(0);
    let (ran, lines) = search(&project, "--deny-unsimulated -q child_one");
    ran.exits(1)
        .says("it starts a child process")
        .says("under `real`");
    assert_eq!(lines["child_one"]["denied"], true);
}

#[test]
#[ignore = "builds a project"]
fn a_single_tests_table_overrides_the_package_and_not_the_command_line() {
    let project = project(
        "schedules = 20\ntests.'r*' = { schedules = 3, no-preempt = true }\ntests.racy.schedules = 7",
    );
    let (ran, lines) = search(&project, "-- racy threaded");
    ran.exits(0);
    assert_eq!(
        [&lines["racy"]["schedules"], &lines["threaded"]["schedules"]],
        [7, 20]
    );
    assert_eq!(
        search(&project, "--schedules 2 racy").1["racy"]["schedules"],
        2
    );
}

#[test]
fn a_malformed_option_or_key_is_named_before_anything_is_built() {
    for (metadata, options, words) in [
        ("known = 'racy'", "", "invalid value \"racy\" for `known`"),
        ("budget = '0s'", "", "for `budget`"),
        ("tests = 1", "", "`tests` in [package.metadata.runq]"),
        (
            "tests.racy.schedules = 'x'",
            "",
            "for `schedules` in `tests.\"racy\"`",
        ),
        (
            "tests.racy.budget = '1s'",
            "",
            "unknown key `budget` in `tests.\"racy\"`",
        ),
        ("", "-- --multi-thread", "goes before the `--`"),
        ("", "-- --seed=1", "`--seed` is an option of"),
        ("", "--budget soon", "--budget"),
        ("", "--shard test:1/2", "`tests:2/4`"),
        ("", "--real --shard 1/2", "`tests:K/N`"),
        ("", "--debug", "--replay"),
        ("", "--debug --shard 1/2", "--shard"),
        ("", "--replay runq2-x", "token"),
        (
            "",
            "--junit absent/junit.xml",
            "could not create absent/junit.xml",
        ),
    ] {
        let ran = project(metadata).runq(&format!("test {options}"));
        ran.exits(2)
            .says(words)
            .never_says("Compiling")
            .never_says("Resolving");
    }
}
