//! The compiler's flags in a search that preempts.
//!
//! A rustc wrapper adds them, so the user's `RUSTFLAGS` stay as they are. The build names its
//! `--target`, which tells the crates of a test binary from build scripts and procedural macros.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::crates::BASE;
use crate::project::Project;
use crate::shell;
use crate::tree::digest;

/// The functions that an instrumented program calls in place of atomic operations.
const ENTRIES: &str = include_str!("../probe/src/entries.rs");

/// The generated packages whose code is never preempted. tokio's own code is not among them.
const OURS: [&str; 4] = ["runq-exec", "runq-exec-core", "runq-harness", "tokio"];

/// For our packages. A debug build reuses the generic instances of the crates below it, unless
/// those are optimised.
const OUR_FLAGS: &[&str] = &[
    "-Copt-level=2",
    "-Cdebuginfo=line-tables-only",
    "-Cforce-frame-pointers=yes",
    "--cfg=runq_preempt",
];

/// For every other package. The pass is that of ThreadSanitizer, which without its attribute turns
/// atomic operations into calls and leaves all else alone. Symbols say whose code an operation is.
const USER_FLAGS: &[&str] = &[
    // It has no call for `fetch_max` or `fetch_min`, so those are then made loops, and it runs again.
    "-Cpasses=tsan atomic-expand tsan",
    "-Cllvm-args=-tsan-instrument-func-entry-exit=0",
    "-Cllvm-args=-tsan-instrument-memintrinsics=0",
    "-Cforce-frame-pointers=yes",
    "-Cstrip=none",
];

/// The name of the build's folder. Cargo does not see the flags, so new ones need a new folder.
pub fn folder() -> String {
    format!(
        "search-{}",
        &digest((OURS, OUR_FLAGS, USER_FLAGS, ENTRIES))[..8]
    )
}

/// Whether the compiler takes the flags, which it does not promise to. If not, this says so. It
/// writes in `scratch`, which no other command may be using.
pub fn is_supported(project: &Project, scratch: &Path) -> Result<bool> {
    let mut rustc = compiler(project);
    rustc.args(USER_FLAGS).args(["--emit=obj", "-", "-o"]);
    rustc.arg(scratch.join("empty.o"));
    let output = rustc
        .stdin(Stdio::null())
        .output()
        .context("could not start rustc")?;
    if !output.status.success() {
        shell::warning(format!(
            "this compiler cannot instrument atomic operations, so the search will not preempt; \
             `--no-preempt` asks for that\n{}",
            String::from_utf8_lossy(&output.stderr).trim()
        ));
    }
    Ok(output.status.success())
}

/// Compiles the entries into `home`. They cannot be a dependency, as binaries and examples need
/// them too, and those are not linked with the harness.
pub fn build_entries(project: &Project, home: &Path) -> Result<()> {
    let (object, source) = (entries(home), home.join("entries.rs"));
    if !object.exists() {
        fs::write(&source, ENTRIES)?;
        let (mut rustc, partial) = (compiler(project), home.join("entries.o"));
        rustc
            .args(OUR_FLAGS)
            .args(["--edition=2024", "-Cpanic=abort", "--emit=obj", "-o"]);
        ensure!(
            rustc.arg(&partial).arg(source).status()?.success(),
            "could not compile the search's atomic operations"
        );
        fs::rename(partial, object)?;
    }
    Ok(())
}

fn entries(home: &Path) -> PathBuf {
    home.join(format!("entries-{}.o", &digest(ENTRIES)[..8]))
}

/// rustc without its wrappers, for a library.
fn compiler(project: &Project) -> Command {
    let rustc = project.config.build.rustc.clone();
    let mut rustc = Command::new(rustc.unwrap_or_else(|| "rustc".into()));
    rustc.args(["--crate-type=lib", "--target", &project.targets[0]]);
    rustc
}

/// What to add to a call of rustc with these arguments.
pub fn flags(arguments: &[OsString], home: &Path) -> Vec<OsString> {
    let has = |word: &str| arguments.iter().any(|it| it == word);
    // Cargo's queries and a build script's probes have no crate name in their environment.
    if !has("--target") || env::var_os("CARGO_CRATE_NAME").is_none() {
        return Vec::new();
    }
    let is_ours = env::var("CARGO_PKG_NAME").is_ok_and(|it| OURS.contains(&it.as_str()));
    let is_set = |key: &str| {
        let mut words = arguments.iter();
        words.any(|it| it.to_string_lossy().starts_with(key))
    };
    let mut flags = Vec::new();
    // Cargo leaves this out where the level of optimisation implies it, and we change the level.
    if is_ours && !is_set("opt-level=") && !is_set("debug-assertions=") {
        flags.push("-Cdebug-assertions=on");
    }
    // These halve the time that the level takes.
    if is_ours && !is_set("opt-level=") && !is_set("lto") && !is_set("linker-plugin-lto") {
        flags.extend(["-Clto=off", "-Ccodegen-units=4"]);
    }
    let is_member =
        env::var_os("CARGO_MANIFEST_DIR").is_some_and(|it| Path::new(&it).starts_with(home));
    // A report names the user's lines, whatever the profile.
    if is_member && !is_set("debuginfo=") {
        flags.push("-Cdebuginfo=line-tables-only");
    }
    // Inlining would mix the user's atomic operations with ours, and hide them. Crates that know
    // nothing of us, such as those for cryptography, keep their level.
    if !is_ours && is_set("opt-level=") && (is_member || is_set("tokio=") || is_set("runq_exec=")) {
        flags.push("-Copt-level=0");
        flags.extend((!is_set("debug-assertions=")).then_some("-Cdebug-assertions=off"));
    }
    // Our copy of tokio tells a search what its locks do.
    if env::var("CARGO_PKG_NAME").is_ok_and(|it| it == BASE) {
        flags.push("--cfg=runq_preempt");
    }
    flags.extend(if is_ours { OUR_FLAGS } else { USER_FLAGS });
    let mut link = OsString::from("-Clink-arg=");
    link.push(entries(home));
    flags.into_iter().map(Into::into).chain([link]).collect()
}
