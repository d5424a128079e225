//! Finds the name that the user's `Cargo.toml` gives to runq-exec.
//!
//! An attribute macro has no `$crate`. The crates that answer this question bring a whole TOML
//! toolkit into every clean build, where a small parser is enough.

use std::path::{Path, PathBuf};
use std::{env, fs};

use toml_span::Value;

const PACKAGE: &str = "runq-exec";

/// The library's name in the crate being compiled. It is the usual one unless a manifest says
/// otherwise, which covers builds without Cargo and the library's own doc tests.
pub fn library_name() -> String {
    let key = env::var_os("CARGO_MANIFEST_DIR").and_then(|dir| dependency_key(&PathBuf::from(dir)));
    key.as_deref().unwrap_or(PACKAGE).replace('-', "_")
}

fn dependency_key(dir: &Path) -> Option<String> {
    with_manifest(dir, |manifest| {
        let mut inherited = Vec::new();
        for (key, dependency) in dependencies(manifest) {
            if dependency.has_key("workspace") {
                inherited.push(key);
            } else if is_ours(key, dependency) {
                return Some(key.to_owned());
            }
        }
        if inherited.is_empty() {
            return None;
        }
        let root = manifest
            .pointer("/package/workspace")
            .and_then(Value::as_str);
        let keys = workspace_keys(&dir.join(root.unwrap_or_default()))?;
        keys.into_iter()
            .find(|key| inherited.contains(&key.as_str()))
    })
}

/// The keys for runq-exec in the nearest workspace at or above `dir`.
fn workspace_keys(dir: &Path) -> Option<Vec<String>> {
    dir.ancestors().find_map(|dir| {
        with_manifest(dir, |manifest| {
            let shared = entries(manifest.pointer("/workspace")?.pointer("/dependencies"));
            let ours = shared.filter(|(key, dependency)| is_ours(key, dependency));
            Some(ours.map(|(key, _)| key.to_owned()).collect())
        })
    })
}

pub fn with_manifest<T>(dir: &Path, read: impl FnOnce(&Value) -> Option<T>) -> Option<T> {
    let text = fs::read_to_string(dir.join("Cargo.toml")).ok()?;
    read(&toml_span::parse(&text).ok()?)
}

/// Every dependency of every kind, for every target.
fn dependencies<'a>(manifest: &'a Value<'a>) -> impl Iterator<Item = (&'a str, &'a Value<'a>)> {
    let targets = entries(manifest.pointer("/target")).map(|(_, target)| target);
    [manifest].into_iter().chain(targets).flat_map(|scope| {
        let kinds = ["/dependencies", "/dev-dependencies", "/build-dependencies"];
        kinds
            .into_iter()
            .flat_map(|kind| entries(scope.pointer(kind)))
    })
}

fn entries<'a>(table: Option<&'a Value<'a>>) -> impl Iterator<Item = (&'a str, &'a Value<'a>)> {
    let entries = table.and_then(Value::as_table).into_iter().flatten();
    entries.map(|(key, value)| (&*key.name, value))
}

fn is_ours(key: &str, dependency: &Value) -> bool {
    dependency
        .pointer("/package")
        .and_then(Value::as_str)
        .unwrap_or(key)
        == PACKAGE
}
