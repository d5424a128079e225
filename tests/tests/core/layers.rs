//! The source keeps to what `docs/architecture.md` says of it.

mod circles;
mod imports;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

const ARCHITECTURE: &str = include_str!("../../../docs/architecture.md");
const CORE: &str = "runq-exec/core/src";

/// The layer of each module, from the rows that start with a number.
fn layers() -> BTreeMap<&'static str, u32> {
    let mut layers = BTreeMap::new();
    for line in ARCHITECTURE.lines() {
        if let ["", number, modules, ..] = line.split('|').map(str::trim).collect::<Vec<_>>()[..]
            && let Ok(layer) = number.parse()
        {
            layers.extend(quoted(modules).map(|module| (module, layer)));
        }
    }
    layers
}

fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

/// The Rust files under a folder of the repository by their paths in it, each without its unit tests.
fn sources(folder: &str) -> BTreeMap<PathBuf, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("..")
        .join(folder);
    let (mut ahead, mut sources) = (vec![root.clone()], BTreeMap::new());
    while let Some(path) = ahead.pop() {
        if path.is_dir() {
            ahead.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension() == Some("rs".as_ref()) {
            let mut text = fs::read_to_string(&path).unwrap();
            text.truncate(text.find("\nmod tests {").unwrap_or(text.len()));
            sources.insert(path.strip_prefix(&root).unwrap().to_owned(), text);
        }
    }
    sources
}

/// The first name of each path that starts at the crate's root, outside comments and macros.
fn imports(line: &str) -> impl Iterator<Item = &str> {
    let code = line.split("//").next().unwrap();
    code.match_indices("crate::")
        .filter(|(start, _)| !code[..*start].ends_with('$'))
        .flat_map(|(start, prefix)| {
            let rest = &code[start + prefix.len()..];
            let list = rest.strip_prefix('{').and_then(|it| it.split('}').next());
            list.map_or(vec![rest], |list| list.split(", ").collect())
        })
        .filter_map(|path| {
            path.split(|c: char| !c.is_alphanumeric() && c != '_')
                .next()
        })
}

/// Whether `text` has `name`, and not only as the start of a longer one.
fn has_name(text: &str, name: &str) -> bool {
    let mut rests = text.split(name).skip(1);
    rests.any(|rest| rest.starts_with([' ', '<', '(']))
}

#[test]
fn modules_import_only_from_lower_layers() {
    let (layers, mut faults) = (layers(), Vec::new());
    for (path, text) in sources(CORE) {
        let top = Path::new(path.iter().next().unwrap()).file_stem().unwrap();
        let module = top.to_str().unwrap();
        if module == "lib" {
            continue;
        }
        let own = layers.get(module);
        assert!(own.is_some(), "the table of layers lacks `{module}`");
        let is_allowed = |import: &str| match layers.get(import) {
            None => false,
            other => import == module || other < own,
        };
        for line in text.lines() {
            let re_exports = module == "task" && line.starts_with("pub use ");
            if !re_exports && !imports(line).all(is_allowed) {
                faults.push(format!("{}: {}", path.display(), line.trim()));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn the_files_and_functions_that_the_architecture_names_exist() {
    let folders = [
        CORE,
        "runq-exec/search",
        "runq-exec/sim",
        "cargo-runq/harness",
        "cargo-runq/tokio",
    ];
    let sources = Vec::from_iter(folders.into_iter().flat_map(sources));
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let exists = |name: &&str| match name.rsplit_once("::") {
        Some((owner, function)) if owner.starts_with(char::is_uppercase) => {
            let defines = |text: &String| {
                has_name(text, &format!(" {owner}")) && has_name(text, &format!("fn {function}"))
            };
            sources.iter().map(|(_, text)| text).any(defines)
        }
        None if name.starts_with("cargo-runq/") || name.starts_with("runq-exec/") => {
            repository.join(name).exists()
        }
        None if name.ends_with(".rs") => sources.iter().any(|(path, _)| path.ends_with(name)),
        _ => true,
    };
    let missing: Vec<_> = quoted(ARCHITECTURE).filter(|name| !exists(name)).collect();
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn the_executor_names_nothing_that_is_built_on_it() {
    let words = [
        "cargo runq",
        "tokio runtime",
        "tokio's runtime",
        "tokio layer",
        "multi-thread",
        "current-thread",
        "replay token",
        "harness",
    ];
    let mut faults = Vec::new();
    for (path, text) in sources(CORE) {
        let found = words.iter().filter(|word| text.contains(*word));
        faults.extend(found.map(|word| format!("{}: {word}", path.display())));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
