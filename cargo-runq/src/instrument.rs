//! The compiler's flags in a search that preempts.
//!
//! A rustc wrapper adds them, so the user's `RUSTFLAGS` stay as they are. The build names its
//! `--target`, which tells the crates of a test binary from build scripts and procedural macros.

use std::env;
use std::ffi::OsString;

use crate::tree::digest;

/// The generated packages whose code is never preempted. tokio's own code is not among them.
const OURS: [&str; 4] = ["runq-exec", "runq-exec-core", "runq-harness", "tokio"];

/// For our packages. A debug build reuses the generic instances of the crates below it, unless
/// those are optimised.
const OUR_FLAGS: &[&str] = &["-Copt-level=3", "-Cforce-frame-pointers=yes"];

/// For every other package. They reach binaries, examples and custom harnesses too, which are not
/// linked with the harness.
const USER_FLAGS: &[&str] = &["-Cforce-frame-pointers=yes"];

/// The name of the build's folder. Cargo does not see the flags, so new ones need a new folder.
pub fn folder() -> String {
    format!("search-{}", &digest((OURS, OUR_FLAGS, USER_FLAGS))[..8])
}

/// What to add to a call of rustc with these arguments.
pub fn flags(arguments: &[OsString]) -> Vec<OsString> {
    let has = |word: &str| arguments.iter().any(|it| it == word);
    // Cargo's queries and a build script's probes have no crate name in their environment.
    if !has("--target") || env::var_os("CARGO_CRATE_NAME").is_none() {
        return Vec::new();
    }
    let is_ours = env::var("CARGO_PKG_NAME").is_ok_and(|it| OURS.contains(&it.as_str()));
    let mut flags = Vec::new();
    if is_ours {
        // Cargo leaves this out where the level of optimisation implies it, and we change the level.
        let is_set = |key: &str| {
            arguments
                .iter()
                .any(|it| it.to_string_lossy().starts_with(key))
        };
        if !is_set("opt-level=") && !is_set("debug-assertions=") {
            flags.push("-Cdebug-assertions=on");
        }
    }
    flags.extend(if is_ours { OUR_FLAGS } else { USER_FLAGS });
    flags.into_iter().map(Into::into).collect()
}
