//! Declares a package's targets outright, as cargo can discover nothing in the shadow.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail};
use cargo_metadata::{Package, Target};
use toml::{Table, Value};

use crate::manifest;

/// The tables that declare targets, each with the key that turns their discovery off.
const KINDS: [(&str, &str); 5] = [
    ("lib", "autolib"),
    ("bin", "autobins"),
    ("example", "autoexamples"),
    ("test", "autotests"),
    ("bench", "autobenches"),
];

/// `package` is what cargo found in `folder`, if it could be asked.
pub(super) fn declare(manifest: &mut Table, folder: &Path, package: Option<&Package>) {
    let own = manifest.clone();
    for (kind, discovery) in KINDS {
        manifest.remove(kind);
        manifest::table(manifest, &["package"]).insert(discovery.into(), false.into());
    }
    let scripts = match package {
        Some(package) => declare_all(manifest, &own, package),
        None => declare_library(manifest, &own, folder),
    };
    let build = match &scripts[..] {
        [] => false.into(),
        [script] => script.clone(),
        _ => scripts.into(),
    };
    manifest::table(manifest, &["package"]).insert("build".into(), build);
}

pub(super) fn has_build_script(declared: &Table) -> bool {
    let build = declared.get("package").and_then(|it| it.get("build"));
    build.is_some_and(|it| !it.is_bool())
}

/// Gives the paths of the build scripts.
fn declare_all(manifest: &mut Table, own: &Table, package: &Package) -> Vec<Value> {
    let mut scripts = Vec::new();
    for target in &package.targets {
        let path = Value::from(target.src_path.as_str());
        if target.is_custom_build() {
            scripts.push(path);
            continue;
        }
        let declaration = manifest::declaration(own, target);
        let mut declaration = declaration.cloned().unwrap_or_default();
        declaration.insert("name".into(), target.name.as_str().into());
        declaration.insert("path".into(), path);
        match manifest::kind(target) {
            "lib" => _ = manifest.insert("lib".into(), declaration.into()),
            kind => manifest::list(manifest, kind).push(declaration.into()),
        }
    }
    // Cargo discovers this file too, for `CARGO_PKG_README`.
    if let Some(readme) = &package.readme {
        manifest::table(manifest, &["package"]).insert("readme".into(), readme.as_str().into());
    }
    scripts
}

/// Declares all that a dependency needs. Gives the path of its build script.
fn declare_library(manifest: &mut Table, own: &Table, folder: &Path) -> Vec<Value> {
    let path = |file| manifest::path_value(&manifest::join(folder, file));
    let library = own.get("lib").and_then(Value::as_table);
    let mut library = library.cloned().unwrap_or_default();
    let root = path(manifest::text(&library, "path").unwrap_or("src/lib.rs"));
    let script = match own["package"].get("build") {
        Some(Value::String(file)) => Some(path(file)),
        Some(Value::Boolean(false)) => None,
        _ => folder.join("build.rs").is_file().then(|| path("build.rs")),
    };
    library.insert("path".into(), root);
    manifest.insert("lib".into(), library.into());
    Vec::from_iter(script)
}

/// A target that went missing would be a test that passes in silence.
pub(super) fn compare<'a>(
    project: impl IntoIterator<Item = &'a Package>,
    shadow: impl IntoIterator<Item = &'a Package>,
) -> Result<()> {
    let (project, shadow) = (by_name(project), by_name(shadow));
    let mut names = project.keys().chain(shadow.keys());
    if let Some(name @ (package, kind, target)) = names.find(|it| project.get(it) != shadow.get(it))
    {
        let fault = match (project.get(name), shadow.get(name)) {
            (_, None) => "would be left out".to_owned(),
            (None, _) => "would be built as a member's, which it is not".to_owned(),
            (Some(own), Some(built)) => format!("would be built as {built:?}, not as {own:?}"),
        };
        bail!(
            "`cargo runq` cannot build this workspace as cargo does: \
             the {kind} target `{target}` of {package} {fault}"
        );
    }
    Ok(())
}

/// Each target, by its package, kind and name.
fn by_name<'a>(
    packages: impl IntoIterator<Item = &'a Package>,
) -> BTreeMap<(&'a str, String, &'a str), &'a Target> {
    let mut targets = BTreeMap::new();
    for package in packages {
        for target in &package.targets {
            let kind = String::from_iter(target.kind.first().map(ToString::to_string));
            targets.insert((package.name.as_str(), kind, target.name.as_str()), target);
        }
    }
    targets
}
