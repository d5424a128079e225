//! Cargo refuses one package under two names, so these cases need a workspace of their own.

use std::fs;
use std::path::Path;
use std::process::Command;

/// A package, how its manifest ends, and the name that this gives the library.
const CASES: [(&str, &str, &str); 9] = [
    (
        "inline",
        "[dependencies]\nmy-rq = { package = 'runq-exec', path = LIBRARY }",
        "my_rq",
    ),
    (
        "table",
        "[dev-dependencies.rq]\r\npackage = 'runq-exec'\r\npath = LIBRARY",
        "rq",
    ),
    (
        "dated",
        "[package.metadata]\nreleased = 2024-05-27\n\
         [dependencies]\nrq = { package = 'runq-exec', path = LIBRARY }",
        "rq",
    ),
    (
        "underscore",
        "[dev_dependencies]\nrq = { package = 'runq-exec', path = LIBRARY }",
        "rq",
    ),
    (
        "second",
        "[dependencies]\ninline.workspace = true\nshared.workspace = true",
        "shared",
    ),
    (
        "platform",
        "[target.'cfg(all())'.dependencies]\nrq = { package = 'runq-exec', path = LIBRARY }",
        "rq",
    ),
    (
        "inherited",
        "[dependencies]\nshared.workspace = true",
        "shared",
    ),
    (
        "unchanged",
        "[dependencies]\nrunq-exec.path = LIBRARY",
        "runq_exec",
    ),
    (
        "reexported",
        "[dependencies]\ninline.path = '../inline'",
        "inline::library",
    ),
];

const WORKSPACE: &str = "
[workspace]
members = ['cases/*']
resolver = '3'
dependencies.inline.path = 'cases/inline'
dependencies.shared = { package = 'runq-exec', path = LIBRARY }
";

const SOURCE: &str = "
pub use NAME as library;
use NAME::main as on_executor;

#[on_executor(OPTIONS)]
async fn main() {}

#[NAME::test(OPTIONS)]
async fn spawns() {
    assert_eq!(NAME::spawn(async { 7 }).await.unwrap(), 7);
    let seven = NAME::select! { (n,) = async { NAME::join!(async { 7 }) } => n };
    assert_eq!(NAME::try_join!(async { Ok::<_, ()>(seven) }), Ok((7,)));
}
";

#[test]
#[ignore = "starts cargo, so `.ci/full` runs it"]
fn slow_the_library_is_found_under_any_name_that_a_manifest_gives_it() {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let library = serde_json::to_string(&repository.join("runq-exec")).unwrap();
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("renamed");
    let write_manifest = |dir: &Path, text: &str| {
        fs::write(dir.join("Cargo.toml"), text.replace("LIBRARY", &library)).unwrap();
    };

    for (package, dependency, name) in CASES {
        let dir = root.join("cases").join(package);
        fs::create_dir_all(dir.join("src")).unwrap();
        let manifest =
            format!("\u{feff}[package]\nname = '{package}'\nedition = '2021'\n{dependency}");
        write_manifest(&dir, &manifest);
        // Only a path through another crate has to be spelled out.
        let options = if name.contains("::") {
            "crate = \"NAME\""
        } else {
            ""
        };
        let source = SOURCE.replace("OPTIONS", options).replace("NAME", name);
        fs::write(dir.join("src/lib.rs"), source).unwrap();
    }
    write_manifest(&root, WORKSPACE);
    // The same versions as this build's, which are therefore already downloaded.
    fs::copy(repository.join("Cargo.lock"), root.join("Cargo.lock")).unwrap();

    let output = Command::new(env!("CARGO"))
        .args(["test", "--offline", "--lib", "--target-dir", "target"])
        .current_dir(&root)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let passed = String::from_utf8_lossy(&output.stdout)
        .matches("ok. 1 passed")
        .count();
    assert_eq!(passed, CASES.len());
}
