//! Cargo's config counts, wherever it is set.

use std::fs;
use std::process::Command;

use crate::fixture::{Fixture, run};

/// Prints what its runner and its wrapper have left.
fn wrapped_app() -> Fixture {
    let project = Fixture::app(
        "[lints.rust]\nunexpected_cfgs = 'allow'",
        r#"fn main() { print!("{} {}", std::env::var("VIA").unwrap_or_default(), cfg!(wrapped)) }"#,
    );
    project.script("wrap", r#"exec "$@" --cfg wrapped"#);
    project
}

#[test]
#[ignore = "builds a project"]
fn an_included_file_gives_its_runner_and_wrapper() {
    let project = wrapped_app();
    let runner = |word| format!("target.'cfg(unix)'.runner = 'env VIA={word}'");
    let include =
        "include = ['first.toml', { path = 'absent.toml', optional = true }, 'last.toml']";
    project.file(".cargo/config.toml", include);
    project.file(".cargo/first.toml", &runner("first"));
    project.file(
        ".cargo/last.toml",
        &format!("include = ['../tools/deep.toml']\n{}", runner("last")),
    );
    project.file(
        "tools/deep.toml",
        "build.rustc-workspace-wrapper = './wrap'",
    );
    project.runq("run").prints("last true");
    project.file(
        ".cargo/config.toml",
        &format!("{include}\n{}", runner("own")),
    );
    project.runq("run").prints("own true");
}

#[test]
#[ignore = "builds a project"]
fn an_option_gives_its_runner_and_wrapper() {
    let project = wrapped_app();
    let host = project.host();
    let variable = format!(
        "CARGO_TARGET_{}_RUNNER",
        host.replace('-', "_").to_uppercase()
    );
    let wrapper = "build.rustc-wrapper='./wrap'";
    for runner in ["'env VIA=WORD'", "['env', 'VIA=WORD']"] {
        let runner = |word| format!("target.{host}.runner={}", runner.replace("WORD", word));
        project.file(".cargo/config.toml", &runner("config"));
        project.file("ci/extra.toml", &format!("{wrapper}\n{}", runner("file")));
        let mut command = project.command("run --config ci/extra.toml");
        // The second target folder has a space in its path.
        run(command.env(&variable, "env VIA=variable")).prints("file true");
        command.args(["--config", &runner("option")]);
        run(command.env_remove("CARGO_TARGET_DIR")).prints("option true");
    }
}

#[test]
#[ignore = "builds a project"]
fn a_new_workspace_wrapper_rebuilds_the_members() {
    let project = wrapped_app();
    project.script("pass", r#"exec "$@""#);
    project.runq("run").prints(" false");
    for (wrapper, printed) in [("./wrap", " true"), ("./pass", " false"), ("", " false")] {
        run(project
            .command("run")
            .env("RUSTC_WORKSPACE_WRAPPER", wrapper))
        .prints(printed);
    }
}

#[test]
#[ignore = "builds a project, with nightly Rust"]
fn slow_a_lock_file_that_was_moved_is_read_and_never_edited() {
    let project = Fixture::app("[dependencies]\ncfg-if = '1'", "fn main() {}");
    project.cargo("update cfg-if --precise 1.0.0").exits(0);
    let lock = project.read("Cargo.lock");
    fs::remove_file(project.root.join("Cargo.lock")).unwrap();
    // Cargo would add this package to whichever lock file it used.
    project
        .package("more", "more", "")
        .file("more/src/lib.rs", "");
    project.package(
        ".",
        "app",
        "[dependencies]\ncfg-if = '1'\nmore.path = 'more'",
    );
    project.file("locks/Cargo.lock", &lock);

    let cargo = run(Command::new("rustup").args(["which", "--toolchain=nightly", "cargo"]));
    let check = |words: &str, variables: &[(&str, &str)]| {
        let mut command = project.command(&format!("check -v {words}"));
        command.env("CARGO", cargo.exits(0).stdout.trim());
        command.env("RUSTUP_TOOLCHAIN", "nightly");
        run(command.envs(variables.iter().copied()))
    };
    let setting = "resolver.lockfile-path='locks/Cargo.lock'";
    let by_option = check(&format!("--config {setting}"), &[]);
    let by_variable = check("", &[("CARGO_RESOLVER_LOCKFILE_PATH", "locks/Cargo.lock")]);
    project.file(".cargo/config.toml", setting);
    for ran in [by_option, by_variable, check("-m Cargo.toml", &[])] {
        ran.exits(0).says("cfg-if v1.0.0\n");
    }
    check("--locked", &[]).exits(101).says("locks/Cargo.lock");
    assert_eq!(project.read("locks/Cargo.lock"), lock);
    assert!(!project.root.join("Cargo.lock").exists());
}
