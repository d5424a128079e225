//! The `cargo test` command that builds and runs the crate being compiled.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use crate::manifest::Manifest;

/// Each kind of target but the library, and the folder in which Cargo looks for it.
const KINDS: [(&str, &str); 4] = [
    ("bin", "src/bin"),
    ("example", "examples"),
    ("test", "tests"),
    ("bench", "benches"),
];

/// Without Cargo there is nothing to go by, and it names no package.
pub fn cargo_test() -> &'static str {
    // Once for each run of the compiler, as a lock file can be large.
    static COMMAND: LazyLock<String> =
        LazyLock::new(|| format!("cargo test{}", selection().unwrap_or_default()));
    &COMMAND
}

fn selection() -> Option<String> {
    let (manifest, arguments) = (Manifest::read()?, compiler_arguments());
    let package = package(&manifest)?;
    let target = target(&manifest, &arguments).unwrap_or_default();
    let features = features(&manifest, &arguments);
    Some(format!("{package}{target}{features}"))
}

/// Cargo puts them in a file, one to a line, when they are too long for a command.
fn compiler_arguments() -> Vec<String> {
    let expand = |argument: String| match argument.strip_prefix('@').map(fs::read_to_string) {
        Some(Ok(lines)) => lines.lines().map(str::to_owned).collect(),
        _ => vec![argument],
    };
    let arguments = env::args_os().filter_map(|argument| argument.into_string().ok());
    arguments.flat_map(expand).collect()
}

/// Cargo refuses a name that a dependency shares, so this says as much more as it must.
fn package(manifest: &Manifest) -> Option<String> {
    let name = env::var("CARGO_PKG_NAME").ok()?;
    let version = env::var("CARGO_PKG_VERSION").ok()?;
    let versions = manifest.locked_versions(&name);
    Some(if versions.len() <= 1 {
        format!(" -p {name}")
    } else if versions.iter().filter(|&other| *other == version).count() == 1 {
        format!(" -p {name}@{version}")
    } else {
        let path = manifest.dir.join("Cargo.toml").display().to_string();
        let is_plain = |c: char| c.is_alphanumeric() || "/._-".contains(c);
        match path.chars().all(is_plain) {
            true => format!(" --manifest-path {path}"),
            false => format!(" --manifest-path '{}'", path.replace('\'', r"'\''")),
        }
    })
}

/// Cargo does not tell a target's kind, and targets of different kinds may share a name. So this
/// looks for the one with the crate's name whose root file the compiler was given.
fn target(manifest: &Manifest, arguments: &[String]) -> Option<String> {
    let crate_name = env::var("CARGO_CRATE_NAME").ok()?;
    let files = arguments.iter().filter_map(|it| fs::canonicalize(it).ok());
    let files: Vec<_> = files.collect();
    let is_compiled = |path: &Path| fs::canonicalize(path).is_ok_and(|it| files.contains(&it));
    let found = KINDS.into_iter().find_map(|(kind, folder)| {
        let mut targets = targets(manifest, kind, folder).into_iter();
        let (name, _) = targets
            .find(|(name, root)| name.replace('-', "_") == crate_name && is_compiled(root))?;
        Some(format!(" --{kind} {name}"))
    });
    match (found, env::var("CARGO_BIN_NAME")) {
        (Some(found), _) => Some(found),
        // `src/main.rs`.
        (None, Ok(name)) => Some(format!(" --bin {name}")),
        // Cargo sets this variable only for tests and benchmarks.
        (None, Err(_)) => (env::var_os("CARGO_TARGET_TMPDIR").is_none()).then(|| " --lib".into()),
    }
}

/// The name and root file of each target of one kind that is declared with a path or is in `folder`.
fn targets(manifest: &Manifest, kind: &str, folder: &str) -> Vec<(String, PathBuf)> {
    let declared = manifest.declared_targets(kind).into_iter();
    let entries = fs::read_dir(manifest.dir.join(folder))
        .into_iter()
        .flatten();
    let discovered = entries.filter_map(|entry| {
        let path = entry.ok()?.path();
        let name = path.file_stem()?.to_str()?.to_owned();
        Some((
            name,
            if path.is_dir() {
                path.join("main.rs")
            } else {
                path
            },
        ))
    });
    declared.chain(discovered).collect()
}

/// The features that are on beyond the defaults, which only the compiler's arguments tell.
fn features(manifest: &Manifest, arguments: &[String]) -> String {
    // An editor expands macros without the compiler.
    if arguments.iter().all(|argument| argument != "--crate-name") {
        return String::new();
    }
    let quoted = arguments
        .iter()
        .filter_map(|it| it.strip_prefix("feature="));
    let mut enabled: Vec<_> = quoted.map(|name| name.trim_matches('"')).collect();
    let mut flags = String::new();
    match manifest.default_features() {
        Some(defaults) if enabled.contains(&"default") => {
            enabled.retain(|name| *name != "default" && defaults.iter().all(|it| it != name));
        }
        Some(_) => flags.push_str(" --no-default-features"),
        None => {}
    }
    if !enabled.is_empty() {
        flags += &format!(" --features {}", enabled.join(","));
    }
    flags
}
