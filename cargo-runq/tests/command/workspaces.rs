//! The members, targets and sources of a build are those that cargo would take.

use std::fs;

use crate::fixture::{Fixture, run};

const MAIN: &str = r#"fn main() { print!("{}", env!("CARGO_PKG_NAME")) }"#;

#[test]
#[ignore = "builds a project"]
fn a_member_among_the_tests_or_examples_hides_none_of_them() {
    let project = Fixture::app(
        "[workspace]\nmembers = ['tests/support', 'examples/demo']",
        MAIN,
    );
    for (folder, name) in [("tests/support", "support"), ("examples/demo", "demo")] {
        project.package(folder, name, "");
        project.file(&format!("{folder}/src/lib.rs"), "");
    }
    project.file("tests/it/main.rs", "#[test] fn must_fail() { panic!() }");
    project.file("examples/multi/main.rs", MAIN);
    project
        .runq("test --real")
        .exits(1)
        .says("app::it must_fail");
    project.runq("run --example multi").prints("app");
    fs::remove_dir_all(project.root.join("tests/it")).unwrap();
    project.runq("test --real").exits(0);
}

#[test]
#[ignore = "builds a project"]
fn each_option_selects_the_tests_that_it_does_under_cargo() {
    let project = Fixture::app(
        "autoexamples = false\n[features]\nextra = []\n[lib]\nname = 'other'\ndoctest = false\n\
         [[test]]\nname = 'gated'\nrequired-features = ['extra']\n\
         [[test]]\nname = 'off'\ntest = false\n\
         [[example]]\nname = 'tested'\ntest = true\ncrate-type = ['lib']",
        "fn main() {} #[test] fn in_bin() {}",
    );
    for (path, name) in [
        ("src/lib.rs", "in_lib"),
        ("tests/gated.rs", "in_gated"),
        ("tests/off.rs", "in_off"),
        ("examples/tested.rs", "in_example"),
        ("examples/hidden.rs", "in_hidden"),
        ("benches/speed.rs", "in_bench"),
    ] {
        project.file(path, &format!("#[test] fn {name}() {{}}"));
    }
    let names = |listing: &str| {
        let names = listing.lines().filter(|it| it.ends_with(": test"));
        let mut names = Vec::from_iter(names.map(str::to_owned));
        names.sort();
        names
    };
    for options in [
        "",
        "-q",
        "-vv",
        "--config term.quiet=true",
        "-q --all-targets -F extra",
        "--bench speed --test off",
        "--examples",
    ] {
        let cargos = project.cargo(&format!("test --target-dir target {options} -- --list"));
        let ours = project.runq(&format!("test --real {options} -- --list"));
        assert!(!names(&cargos.exits(0).stdout).is_empty());
        assert_eq!(
            names(&ours.exits(0).stdout),
            names(&cargos.stdout),
            "{options}"
        );
    }
    let quiet = run(project
        .command("test --real")
        .env("CARGO_TERM_QUIET", "true"));
    for ran in [project.runq("test --real -q"), quiet] {
        ran.exits(0).says("3 passed").never_says("in_lib");
    }
}

#[test]
#[ignore = "builds a project"]
fn an_excluded_package_is_built_as_a_dependency_and_not_tested() {
    let project = Fixture::app(
        "[dependencies]\nsub.path = 'sub'\nnested.path = 'base/nested'\nplain.path = 'plain'\n\
         [workspace]\nmembers = ['bas*']\nexclude = ['sub', 'base/nested', 'plain']",
        r#"fn main() { print!("{} {} {}", sub::FILE, nested::FILE, plain::FILE) }"#,
    );
    project
        .package("base", "base", "")
        .file("base/src/lib.rs", "");
    project.package("base/nested", "nested", "[dependencies]\nbase.path = '..'");
    project.package("plain", "plain", "");
    let source = "pub const FILE: &str = file!(); #[test] fn excluded() { panic!() }";
    for folder in ["sub", "base/nested", "plain"] {
        project.file(&format!("{folder}/src/lib.rs"), source);
    }
    for workspace in ["", "[workspace]"] {
        let rest = format!("[dependencies]\nbase.path = '../base'\n{workspace}");
        project.package("sub", "sub", &rest);
        let files = "sub/src/lib.rs base/nested/src/lib.rs plain/src/lib.rs";
        project.runq("run").prints(files);
        project.runq("test --real --workspace").exits(0);
    }
    project.runq("test --real -p sub").exits(1).says("excluded");
    project.file("plain/src/lib.rs", "pub const FILE: u8 = 1;");
    project
        .runq("run")
        .prints("sub/src/lib.rs base/nested/src/lib.rs 1");
}

#[test]
#[ignore = "builds a project"]
fn a_patch_inside_the_workspace_may_depend_on_a_member() {
    let project = Fixture::app(
        "[dependencies]\nitoa = '0.1'\n[patch.crates-io]\nitoa.path = 'fork'\n\
         [workspace]\nmembers = ['base']\npackage.version = '0.1.9'",
        r#"fn main() { print!("{}", itoa::WORDS) }"#,
    );
    project
        .package("base", "base", "")
        .file("base/src/lib.rs", "");
    let fork = "[package]\nname = 'itoa'\nversion.workspace = true\nedition = '2024'\n\
                [dependencies]\nbase.path = '../base'";
    let source = r#"pub const WORDS: &str = concat!(env!("CARGO_PKG_VERSION"), env!("MADE"));"#;
    let script = r#"fn main() { println!("cargo::rustc-env=MADE= made") }"#;
    project
        .file("fork/Cargo.toml", fork)
        .file("fork/src/lib.rs", source);
    project.file("fork/build.rs", script);
    project.runq("run").prints("0.1.9 made");
    project
        .runq("test --real -p itoa")
        .exits(2)
        .says("could not list the targets of itoa");
}

#[test]
#[ignore = "builds a project"]
fn a_shadow_that_differs_from_the_project_stops_the_command() {
    let project = Fixture::app(
        "[dependencies]\nsub.path = 'sub'\n[workspace]\nmembers = ['base']\nexclude = ['sub']",
        MAIN,
    );
    project
        .package("base", "base", "")
        .file("base/src/lib.rs", "");
    // It names the workspace that excludes it, and in the shadow that makes it a member.
    project.package(
        "sub",
        "sub",
        "workspace = '..'\n[dependencies]\nbase.path = '../base'",
    );
    let ran = project.file("sub/src/lib.rs", "").runq("check");
    ran.exits(101)
        .says("the lib target `sub` of sub would be built as a member's");
}

#[test]
#[ignore = "builds a project"]
fn the_default_members_are_cargos() {
    let project = Fixture::empty();
    project.file(
        "Cargo.toml",
        "[workspace]\nresolver = '3'\nmembers = ['crates/*', 'tool']\n\
         default-members = ['crates/*']\nexclude = ['crates/old']",
    );
    for (folder, name) in [
        ("crates/app", "app"),
        ("crates/old", "old"),
        ("tool", "tool"),
    ] {
        project.package(folder, name, "");
        project.file(&format!("{folder}/src/main.rs"), MAIN);
    }
    project.runq("run").prints("app");
    run(project
        .command("run")
        .current_dir(project.root.join("tool")))
    .prints("tool");
    project.runq("run").prints("app").never_says("Compiling");
}

#[test]
#[ignore = "builds a project"]
fn projects_of_one_name_share_a_target_folder_and_never_rebuild() {
    let project = Fixture::app("", "fn main() { print!(\"first\") }");
    project.package("../twin", "app", "");
    project.file("../twin/src/main.rs", "fn main() { print!(\"second\") }");
    let twin = || project.runq("run --manifest-path ../twin/Cargo.toml");
    project.runq("run").prints("first");
    twin().prints("second");
    project.runq("run").prints("first").never_says("Compiling");
    twin().prints("second").never_says("Compiling");
}

#[test]
#[ignore = "builds a project"]
fn a_doc_test_has_the_projects_paths() {
    let project = Fixture::empty();
    project.file(
        "Cargo.toml",
        "[workspace]\nmembers = ['app']\nresolver = '3'",
    );
    project.package("app", "app", "").file("app/README.md", "");
    let source = r#"
        //! ```
        //! assert_eq!(std::env::current_dir().unwrap().to_str(), Some(env!("CARGO_MANIFEST_DIR")));
        //! assert!(std::fs::exists("src/lib.rs").unwrap());
        //! assert_eq!(env!("CARGO_PKG_README"), "README.md");
        //! ```
    "#;
    project.file("app/src/lib.rs", source);
    let ran = project.runq("test --real --doc");
    let line = "test app/src/lib.rs - (line 2) ... ok";
    assert!(ran.exits(0).stdout.contains(line), "{}", ran.stdout);
}
