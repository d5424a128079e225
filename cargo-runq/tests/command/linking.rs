//! A search adds the harness to libtest binaries, and nothing that the project could notice.

use crate::fixture::{Fixture, run};

/// Passes in good time only in a search, and only if shared libraries get the harness's functions.
const SIMULATED: &str = r#"
    unsafe extern "C" {
        fn dlsym(handle: isize, name: *const std::ffi::c_char) -> usize;
    }
    fn is_replaced(name: &std::ffi::CStr) -> bool {
        unsafe { dlsym(0, name.as_ptr()) != dlsym(-1, name.as_ptr()) }
    }
    #[test] fn is_simulated() {
        for name in [c"malloc", c"clock_gettime", c"pthread_create", c"getrandom"] {
            assert!(is_replaced(name), "{name:?}");
        }
        let sleep = || std::thread::sleep(std::time::Duration::from_secs(3600));
        std::thread::spawn(sleep).join().unwrap();
    }
"#;

#[test]
#[ignore = "builds a project"]
fn a_root_file_is_compiled_in_place_and_linked_by_either_linker() {
    let project = Fixture::app(
        "[lints.rust]\nunused_crate_dependencies = 'deny'\n[profile.dev]\nlto = true",
        &format!(r#"{SIMULATED} fn main() {{ print!("{{}}", is_replaced(c"malloc")) }}"#),
    );
    let child = r#"#[test] fn has_a_plain_child() {
        assert_eq!(include_str!("../target/word"), "here");
        let child = std::process::Command::new(env!("CARGO_BIN_EXE_app")).output().unwrap();
        assert_eq!(child.stdout, b"false");
    }"#;
    project
        .file("tests/child.rs", child)
        .file("target/word", "here");
    project.file("examples/empty.rs", "fn main() {}");
    // The default is lld, from Rust 1.90 on.
    for directive in ["rerun-if-changed=build.rs", "rustc-link-arg=-fuse-ld=bfd"] {
        let script = format!(r#"fn main() {{ println!("cargo::{directive}") }}"#);
        project.file("build.rs", &script);
        let ran = project.runq("test --no-preempt --schedules 2 --report report.jsonl");
        ran.exits(0);
        let report = project.report();
        assert_eq!(report["is_simulated"]["outcome"], "passed");
        assert_eq!(report["has_a_plain_child"]["outcome"], "unsimulated");
    }
}

#[test]
#[ignore = "builds a project"]
fn slow_a_procedural_macros_unit_tests_are_searched() {
    let project = Fixture::empty();
    // With this profile, it shares the other tests' build of the harness.
    let rest = "[lib]\nproc-macro = true\n[profile.dev.build-override]\ndebug = true";
    project.package(".", "app", rest);
    project.file("src/lib.rs", SIMULATED);
    project.runq("test --schedules 2").exits(0).says("1 passed");
}

#[test]
#[ignore = "builds a project"]
fn a_search_of_a_dependency_is_refused_with_the_cure() {
    let project = Fixture::app("[dependencies]\nsub.path = 'sub'", "fn main() {}");
    project.package("sub", "sub", "");
    project.file("sub/src/lib.rs", "#[test] fn passes() {}");
    let ran = project.runq("test --no-preempt -p sub");
    ran.exits(2).says("`sub` is not in a member").says("--real");
}

/// New flags rebuild every crate, so one test has them all.
#[test]
#[ignore = "builds a project"]
fn slow_the_users_flags_and_wrappers_reach_each_of_their_crates() {
    let project = Fixture::app(
        "[dependencies]\nmacros.path = 'macros'\n[workspace]",
        r#"//! A program.
           use macros as _;
           fn main() {}
           #[test] fn passes() { assert!(cfg!(flagged)) }"#,
    );
    let flagged = "//! Flagged.\nconst _: () = assert!(cfg!(flagged));";
    project.package("macros", "macros", "[lib]\nproc-macro = true");
    project.file("macros/src/lib.rs", flagged);
    project.file("build.rs", &format!("{flagged} fn main() {{}}"));
    for name in ["outer", "inner"] {
        project.script(name, r#"echo "$*" >>"$0.log"; exec "$@""#);
    }
    let runq = |words: &str, more_flags: &str| {
        let flags = "--cfg=flagged -Dunsafe_code -Dmissing_docs -Dunused_crate_dependencies";
        let mut command = project.command(words);
        command.env("RUSTFLAGS", format!("{flags} {more_flags}"));
        command.env("RUSTC_WRAPPER", project.root.join("outer"));
        run(command.env("RUSTC_WORKSPACE_WRAPPER", project.root.join("inner")))
    };
    // The last call of rustc for a crate, as each wrapper saw it.
    let calls = |name: &str| {
        ["outer.log", "inner.log"].map(|log| {
            let (log, name) = (project.read(log), format!("--crate-name {name} "));
            log.lines()
                .rfind(|it| it.contains(&name))
                .unwrap()
                .to_owned()
        })
    };
    let static_libc = "-Ctarget-feature=+crt-static";
    let ran = runq("test", static_libc);
    ran.exits(0).says("1 passed").says("without `+crt-static`");
    for call in calls("app") {
        assert!(
            call.contains("librunq_harness") && call.contains("force-frame-pointers"),
            "{call}"
        );
    }
    for call in calls("build_script_build") {
        assert!(!call.contains("force-frame-pointers"), "{call}");
    }

    // Cargo builds no procedural macro with a static libc.
    project.package(".", "app", "");
    project.file(
        "src/main.rs",
        r#"//! A program.
        fn main() { print!("{}", cfg!(target_feature = "crt-static")) }"#,
    );
    runq("run", static_libc).prints("true");
    runq("test --real", static_libc)
        .exits(0)
        .never_says("without");
    for call in calls("app") {
        assert!(call.contains(static_libc), "{call}");
        assert!(
            !call.contains("runq_harness") && !call.contains("force-frame-pointers"),
            "{call}"
        );
    }
}
