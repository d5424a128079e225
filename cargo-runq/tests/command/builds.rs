//! `run`, `build`, `check` and `bench` behave as cargo's do.

use crate::fixture::{Fixture, run};

#[test]
#[ignore = "builds a project"]
fn a_program_gets_its_arguments_paths_and_exit_status() {
    let project = Fixture::app(
        "[features]\nextra = []",
        r#"fn main() {
            println!("{:?}", Vec::from_iter(std::env::args().skip(1)));
            println!("{} {} {}", cfg!(feature = "extra"), cfg!(debug_assertions), file!());
            println!("{}", env!("CARGO_MANIFEST_DIR"));
            println!("{}", std::env::var("CARGO_MANIFEST_DIR").unwrap());
            println!("{}", std::env::current_dir().unwrap().display());
            std::process::exit(7);
        }"#,
    );
    let mut command = project.command("run -rF extra -- --help --real");
    let ran = run(command.current_dir(project.root.join("src")));
    let root = project.root.display();
    let expected = format!("true false src/main.rs\n{root}\n{root}\n{root}/src\n");
    assert_eq!(
        ran.exits(7).stdout,
        format!("[\"--help\", \"--real\"]\n{expected}")
    );
}

#[test]
#[ignore = "builds a project"]
fn an_error_points_into_the_project_in_colour() {
    let project = Fixture::app("", "fn main() { absent() }");
    project
        .runq("check")
        .exits(101)
        .says("--> src/main.rs:1:13")
        .never_says("\x1b[");
    project
        .runq("build --color always")
        .exits(101)
        .says("\x1b[");
    project
        .runq("test --real")
        .exits(2)
        .says("--> src/main.rs:1:13");
    project
        .runq("test --no-run")
        .exits(2)
        .says("--> src/main.rs:1:13");
}

#[test]
#[ignore = "builds a project"]
fn slow_it_and_cargo_share_a_target_folder_and_never_rebuild() {
    let project = Fixture::app("", "mod word; fn main() { print!(\"{}\", word::WORD) }");
    project.file("src/word.rs", "pub const WORD: &str = \"old\";");
    project.file("build.rs", "fn main() {}");
    let own_target = |words| run(project.command(words).env_remove("CARGO_TARGET_DIR"));
    let actions = [
        "run",
        "test --no-run",
        "test --no-run --no-preempt",
        "test --no-run --real",
    ];
    project.cargo("build --target-dir target").exits(0);
    let before = project.stamps();
    for words in actions {
        own_target(words).exits(0).says("Compiling app");
    }
    project
        .cargo("build --target-dir target")
        .exits(0)
        .never_says("Compiling");
    for words in actions {
        own_target(words)
            .exits(0)
            .never_says("Compiling")
            .never_says("Resolving");
    }
    assert_eq!(project.stamps(), before);
    assert!(project.root.join("target/runq/debug/app").exists());

    project.file("src/word.rs", "pub const WORD: &str = \"new\";");
    own_target("run").prints("new");
}

#[test]
#[ignore = "builds a project"]
fn a_build_script_and_a_dependency_reach_their_neighbours() {
    let project = Fixture::app(
        "[dependencies]\nbeside = { path = '../beside' }",
        r#"fn main() { print!("{} {} {}", env!("MADE"), include_str!("../../note"), beside::WORD) }"#,
    );
    let script = r#"fn main() {
        println!("cargo::rustc-env=MADE={}", std::fs::read_to_string("../data/word").unwrap());
    }"#;
    project
        .file("build.rs", script)
        .file("../data/word", "one")
        .file("../note", "two");
    project.package("../beside", "beside", "");
    project.file("../beside/src/lib.rs", "pub const WORD: &str = \"three\";");
    project.runq("run").prints("one two three");
}

#[test]
#[ignore = "builds a project"]
fn a_benchmark_gets_its_filter() {
    let project = Fixture::app("[[bench]]\nname = 'speed'\nharness = false", "fn main() {}");
    let main = r#"fn main() { print!("{:?}", Vec::from_iter(std::env::args().skip(1))) }"#;
    project.file("benches/speed.rs", main);
    project
        .runq("bench --bench speed fast")
        .prints(r#"["fast", "--bench"]"#);
}

#[test]
#[ignore = "builds a project"]
fn the_projects_flags_variables_and_runner_are_kept() {
    let project = Fixture::app(
        "",
        r#"fn main() { print!("{} {}", cfg!(flagged), std::env::var("WORD").unwrap()) }
           #[test] fn ran() {
               assert_eq!(std::env::var("WORD").unwrap(), "set and run");
               assert!(!std::env::vars().any(|(name, _)| name.ends_with("_RUNNER")));
           }"#,
    );
    project.script("tools/runner", r#"WORD="$WORD $1 run"; shift; exec "$@""#);
    let host = project.host();
    let common = "build.rustflags = ['--cfg=flagged']\nenv.WORD = 'set'";
    for runner in [
        format!("target.{host}.runner = 'tools/runner and'"),
        format!("target.{host}.runner = ['tools/runner', 'and']"),
        "target.'cfg(unix)'.runner = 'tools/runner and'".to_owned(),
    ] {
        project.file(".cargo/config.toml", &format!("{common}\n{runner}"));
        project.runq("run").prints("true set and run");
        run(project.command("run").env_remove("CARGO_TARGET_DIR")).prints("true set and run");
        project.runq("test --real").exits(0).says("1 passed");
    }
    project.file(".cargo/config.toml", common);
    let variable = format!(
        "CARGO_TARGET_{}_RUNNER",
        host.replace('-', "_").to_uppercase()
    );
    run(project.command("run").env(variable, "tools/runner and")).prints("true set and run");
}

#[test]
#[ignore = "builds a project"]
fn locked_refuses_a_stale_lock_file() {
    let project = Fixture::app("", "fn main() {}");
    project.cargo("generate-lockfile").exits(0);
    project.runq("check --locked").exits(0);
    project
        .package("more", "more", "")
        .file("more/src/lib.rs", "");
    project.package(".", "app", "[dependencies]\nmore = { path = 'more' }");
    let before = project.stamps();
    project.runq("check --locked").exits(101).says("--locked");
    project.runq("check").exits(0);
    assert_eq!(project.stamps(), before);
}
