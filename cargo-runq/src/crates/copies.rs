//! Copies of the harness's dependencies, as packages with names of their own.
//!
//! Cargo gives a package one version and one set of features in a build, and compiles all that is
//! above it again when either differs. A project has no say in these copies, so the crates above
//! them are compiled once for every project that shares the target folder.
//!
//! The first project in a target folder decides their versions. The layer stands on the project's
//! own tokio, so it is shared only if that and its dependencies have the same versions and
//! features.
//!
//! A project that depends on runq-exec, or has patches in cargo's config, uses no copies. It shares
//! our crates only with projects that have the same versions and features of all their dependencies.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cargo_metadata::Package;
use cargo_metadata::semver::{Version, VersionReq};
use serde::{Deserialize, Serialize};
use toml::{Table, Value};
use walkdir::{DirEntry, WalkDir};

use crate::manifest::{self, folder_of};
use crate::tree::{Entry, Tree};

/// It is written last, and so says that the copies are whole.
const INDEX: &str = "index.json";
const UNUSED: [&str; 3] = ["CHANGELOG.md", "benches", "tests"];

#[derive(Serialize, Deserialize)]
pub struct Copies {
    /// It also holds the generated crates that depend on the copies.
    pub folder: PathBuf,
    /// The name and the version of each original.
    originals: Vec<(String, Version)>,
}

impl Copies {
    /// Those that an earlier command has made.
    pub fn read(folder: &Path) -> Option<Self> {
        let originals = serde_json::from_slice(&fs::read(folder.join(INDEX)).ok()?).ok()?;
        let folder = folder.to_owned();
        Some(Self { folder, originals })
    }

    /// `packages` must come from a registry, where a manifest leans on no workspace.
    pub fn write(folder: &Path, packages: &[Package]) -> Result<Self> {
        let original = |it: &Package| (it.name.to_string(), it.version.clone());
        let copies = Self {
            folder: folder.to_owned(),
            originals: packages.iter().map(original).collect(),
        };
        for package in packages {
            let failed = || format!("could not copy {}", package.id);
            copies.copy(package).with_context(failed)?;
        }
        Entry::File(serde_json::to_string(&copies.originals)?).write(&folder.join(INDEX))?;
        Ok(copies)
    }

    /// Each copy, as cargo's options name it.
    pub fn specs(&self) -> impl Iterator<Item = String> {
        let originals = self.originals.iter();
        originals.map(|(name, version)| format!("{}@{version}", name_of_copy(name)))
    }

    /// Points each dependency at its copy, if it has one and is not among `kept`.
    pub fn connect(&self, manifest: &mut Table, kept: &[&str]) {
        for (key, dependency) in manifest::dependency_lists(manifest).into_iter().flatten() {
            if let Value::String(version) = dependency {
                *dependency = Table::from_iter([("version".into(), (&**version).into())]).into();
            }
            if let Value::Table(dependency) = dependency
                && let Some((name, version)) = self.original_of(key, dependency)
                && !kept.contains(&name.as_str())
            {
                manifest::redirect(dependency, &self.place(name, version));
                dependency.insert("package".into(), name_of_copy(name).into());
            }
        }
    }

    fn original_of(&self, key: &str, dependency: &Table) -> Option<&(String, Version)> {
        let package = manifest::text(dependency, "package").unwrap_or(key);
        let wanted = VersionReq::parse(manifest::text(dependency, "version")?).ok()?;
        let mut originals = self.originals.iter();
        originals.find(|(name, version)| name == package && wanted.matches(version))
    }

    fn place(&self, name: &str, version: &Version) -> PathBuf {
        self.folder.join(format!("copies/{name}-{version}"))
    }

    /// Links would break when cargo clears its cache, or when a project is vendored again.
    fn copy(&self, package: &Package) -> Result<()> {
        let (source, mut files) = (folder_of(package.manifest_path.as_ref()), Tree::default());
        let is_unused =
            |it: &DirEntry| it.depth() == 1 && UNUSED.iter().any(|name| it.file_name() == *name);
        for file in WalkDir::new(source)
            .into_iter()
            .filter_entry(|it| !is_unused(it))
        {
            let path = file?.into_path();
            let is_input = path.extension().is_some_and(|it| it == "rs" || it == "md");
            if is_input && path.is_file() {
                files.add_file(path.strip_prefix(source)?, fs::read_to_string(&path)?);
            }
        }
        let mut manifest = manifest::read(package.manifest_path.as_ref())?;
        self.connect(&mut manifest, &[]);
        drop_other_dependencies(&mut manifest, package);
        // The folders above may hold the project's workspace.
        manifest::table(&mut manifest, &["workspace"]);
        let name = name_of_copy(&package.name);
        manifest::table(&mut manifest, &["package"]).insert("name".into(), name.into());
        let library = manifest::table(&mut manifest, &["lib"]).entry("name");
        library.or_insert(package.name.replace('-', "_").into());
        files.add_file("Cargo.toml", manifest.to_string());
        files.write(&self.place(&package.name, &package.version))
    }
}

/// Those without a copy are unused, or for other platforms. Cargo would still resolve them, which
/// fails in a project that has vendored other versions.
fn drop_other_dependencies(manifest: &mut Table, package: &Package) {
    let mut kept = BTreeSet::new();
    for list in manifest::dependency_lists(manifest) {
        list.retain(|_, dependency| dependency.get("path").is_some());
        kept.extend(list.keys().cloned());
    }
    let is_left = |item: &&String| match item.split_once('/') {
        Some((dependency, _)) => kept.contains(dependency.trim_end_matches('?')),
        None => item.strip_prefix("dep:").is_none_or(|it| kept.contains(it)),
    };
    for (name, items) in &package.features {
        let items = items.iter().filter(is_left).map(|it| it.as_str().into());
        *manifest::list(manifest::table(manifest, &["features"]), name) = items.collect();
    }
}

/// Under the original's name, `--package` and a profile's tables would mean both.
fn name_of_copy(name: &str) -> String {
    format!("runq-{name}")
}
