//! The `cargo test` command that builds and runs the crate being compiled.

use std::path::{Path, PathBuf};
use std::{env, fs};

use toml_span::Value;

use crate::manifest::with_manifest;

/// Without Cargo there is nothing to go by, and it names no package.
pub fn cargo_test() -> String {
    let dir = env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
    let selection = dir.and_then(|dir| {
        with_manifest(&dir, |manifest| {
            let package = env::var("CARGO_PKG_NAME").ok()?;
            let target = target(&dir, manifest).unwrap_or_default();
            Some(format!(" -p {package}{target}{}", features(manifest)))
        })
    });
    format!("cargo test{}", selection.unwrap_or_default())
}

/// Cargo gives a target's name only with `-` turned into `_`, and its kind only by hints.
fn target(dir: &Path, manifest: &Value) -> Option<String> {
    let crate_name = env::var("CARGO_CRATE_NAME").ok()?;
    let find = |kind: &str, folder: &str| {
        let declared = items(manifest, &format!("/{kind}"))
            .filter_map(|target| Some(target.pointer("/name")?.as_str()?.to_owned()));
        let entries = fs::read_dir(dir.join(folder)).into_iter().flatten();
        let discovered = entries.filter_map(|entry| discovered_name(&entry.ok()?.path()));
        let mut names = declared.chain(discovered);
        let name = names.find(|name| name.replace('-', "_") == crate_name)?;
        Some(format!(" --{kind} {name}"))
    };
    if let Ok(name) = env::var("CARGO_BIN_NAME") {
        let is_main = env::var("CARGO_PKG_NAME").is_ok_and(|package| package == name);
        let example = find("example", "examples").filter(|_| !is_main);
        let binary = find("bin", "src/bin").or(example);
        binary.or(Some(format!(" --bin {name}")))
    } else if env::var_os("CARGO_TARGET_TMPDIR").is_some() {
        find("test", "tests").or_else(|| find("bench", "benches"))
    } else {
        Some(" --lib".into())
    }
}

fn discovered_name(path: &Path) -> Option<String> {
    let is_target = path.extension() == Some("rs".as_ref()) || path.join("main.rs").exists();
    let name = path.file_stem()?.to_str()?;
    is_target.then(|| name.to_owned())
}

/// The features that are on beyond the defaults, which only the compiler's arguments tell.
fn features(manifest: &Value) -> String {
    // They are out of sight when Cargo passes them in a file.
    if env::args_os().all(|argument| argument != "--crate-name") {
        return String::new();
    }
    let feature = |argument: std::ffi::OsString| {
        let quoted = argument.to_str()?.strip_prefix("feature=")?;
        Some(quoted.trim_matches('"').to_owned())
    };
    let mut enabled: Vec<String> = env::args_os().filter_map(feature).collect();
    let mut flags = String::new();
    if enabled.iter().any(|name| name == "default") {
        let defaults = || items(manifest, "/features/default").filter_map(Value::as_str);
        enabled.retain(|name| name != "default" && defaults().all(|default| default != name));
    } else if manifest.pointer("/features/default").is_some() {
        flags.push_str(" --no-default-features");
    }
    if !enabled.is_empty() {
        flags += &format!(" --features {}", enabled.join(","));
    }
    flags
}

fn items<'a, 'de>(
    manifest: &'a Value<'de>,
    path: &str,
) -> impl Iterator<Item = &'a Value<'de>> + use<'a, 'de> {
    let mut keys = path.split('/').skip(1);
    let array = keys.try_fold(manifest, |value, key| value.as_table()?.get(key));
    array.and_then(Value::as_array).into_iter().flatten()
}
