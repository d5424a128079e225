//! Reading and editing a `Cargo.toml`.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use cargo_metadata::Target;
use toml::{Table, Value};

const DEPENDENCY_TABLES: [&str; 5] = [
    "dependencies",
    "dev-dependencies",
    "dev_dependencies",
    "build-dependencies",
    "build_dependencies",
];

pub fn read(path: &Path) -> Result<Table> {
    let parse = || anyhow::Ok(fs::read_to_string(path)?.parse()?);
    parse().with_context(|| format!("could not read {}", path.display()))
}

/// The table at the end of `keys`, which is made if it is missing.
pub fn table<'a>(manifest: &'a mut Table, keys: &[&str]) -> &'a mut Table {
    keys.iter().fold(manifest, |parent, key| {
        let value = parent.entry(*key).or_insert(false.into());
        if !value.is_table() {
            *value = Table::new().into();
        }
        value.as_table_mut().expect("it was just made a table")
    })
}

/// The array under `key`, which is made if it is missing.
pub fn list<'a>(table: &'a mut Table, key: &str) -> &'a mut Vec<Value> {
    let value = table.entry(key).or_insert(false.into());
    if !value.is_array() {
        *value = Value::Array(Vec::new());
    }
    value.as_array_mut().expect("it was just made an array")
}

/// Each table of dependencies or of patches.
pub fn dependency_lists(manifest: &mut Table) -> Vec<&mut Table> {
    let is_list = |key: &str| DEPENDENCY_TABLES.contains(&key);
    let mut lists = Vec::new();
    for (key, value) in subtables(manifest) {
        let scopes = match key.as_str() {
            "workspace" => vec![value],
            "target" => subtables(value).map(|(_, scope)| scope).collect(),
            "patch" => {
                lists.extend(subtables(value).map(|(_, list)| list));
                continue;
            }
            key if is_list(key) || key == "replace" => {
                lists.push(value);
                continue;
            }
            _ => continue,
        };
        let tables = scopes.into_iter().flat_map(subtables);
        lists.extend(tables.filter_map(|(key, list)| is_list(key).then_some(list)));
    }
    lists
}

/// Each dependency and patch that is written as a table, with the name of its package.
pub fn dependencies(manifest: &mut Table) -> Vec<(String, &mut Table)> {
    let entries = dependency_lists(manifest).into_iter().flat_map(subtables);
    let named = entries.map(|(key, it)| (text(it, "package").unwrap_or(key).to_owned(), it));
    named.collect()
}

/// Takes a dependency from `folder`, and keeps its name and features.
pub fn redirect(dependency: &mut Table, folder: &Path) {
    for key in ["git", "branch", "tag", "rev", "registry", "version"] {
        dependency.remove(key);
    }
    dependency.insert("path".into(), path_value(folder));
}

/// The table that declares `target`: `lib`, `bin`, `test`, `bench` or `example`.
pub fn kind(target: &Target) -> &'static str {
    let kinds = ["bin", "test", "bench", "example"].into_iter();
    let mut kinds = kinds.filter(|kind| target.is_kind((*kind).into()));
    kinds.next().unwrap_or("lib")
}

/// The target's own table, unless cargo discovered it.
pub fn declaration<'a>(manifest: &'a Table, target: &Target) -> Option<&'a Table> {
    match manifest.get(kind(target))? {
        Value::Array(targets) => {
            let mut tables = targets.iter().filter_map(Value::as_table);
            tables.find(|it| text(it, "name") == Some(&target.name))
        }
        library => library.as_table(),
    }
}

pub fn has_custom_harness(manifest: &Table, target: &Target) -> bool {
    declaration(manifest, target).and_then(|it| it.get("harness")?.as_bool()) == Some(false)
}

pub fn text<'a>(table: &'a Table, key: &str) -> Option<&'a str> {
    table.get(key)?.as_str()
}

pub fn path_value(path: &Path) -> Value {
    path.to_string_lossy().as_ref().into()
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// Joins paths as cargo does: `..` is resolved without a look at the disk.
pub fn join(folder: &Path, path: impl AsRef<Path>) -> PathBuf {
    let mut joined = PathBuf::new();
    for component in folder.join(path).components() {
        match component {
            Component::ParentDir => _ = joined.pop(),
            _ => joined.push(component),
        }
    }
    joined
}

pub fn subtables(table: &mut Table) -> impl Iterator<Item = (&String, &mut Table)> {
    let entries = table.iter_mut();
    entries.filter_map(|(key, value)| Some((key, value.as_table_mut()?)))
}
