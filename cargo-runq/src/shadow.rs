//! The shadow of a workspace: its manifests and lock file generated, and links to all the rest.
//!
//! The shadow of `/a/b` is `<shadow>/a/b`, so relative paths lead where they do in the project.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use toml::{Table, Value};

use crate::crates::{Crates, HARNESS, LIBRARY, MACROS};
use crate::manifest;
use crate::project::{Project, folder_of};
use crate::tree::{Entry, Tree};

/// What is appended to the root file of each libtest target, to link it with the harness.
const HARNESS_LINE: &str = "#[cfg(test)] extern crate runq_harness as _;";

pub struct Shadow<'a> {
    pub project: &'a Project,
    pub folder: &'a Path,
    /// The target folder. A link that led to it would make a loop.
    pub target: &'a Path,
    pub crates: &'a Crates,
    /// The sources to patch, each with the package to take from `crates` instead.
    pub patches: &'a BTreeSet<(String, String)>,
    pub has_harness: bool,
}

/// Where the shadow in `folder` has the project's `path`.
pub fn path_in(folder: &Path, path: &Path) -> PathBuf {
    folder.join(relative(path))
}

impl Shadow<'_> {
    pub fn write(&self, lock: &str) -> Result<()> {
        let mut tree = Tree::default();
        let copied = self.copied_folders();
        for folder in &copied {
            let manifest = self.manifest(folder, &copied).to_string();
            tree.add_file(relative(folder).join("Cargo.toml"), manifest);
        }
        tree.add_file(relative(&self.project.root).join("Cargo.lock"), lock);
        for (folder, package) in self.members().filter(|_| self.has_harness) {
            let manifest = &self.project.manifests[folder];
            for target in &package.targets {
                let is_libtest =
                    !target.is_custom_build() && !manifest::has_custom_harness(manifest, target);
                let path = manifest::join(Path::new("/"), &target.src_path);
                if let (true, Ok(text)) = (is_libtest, fs::read_to_string(&path)) {
                    tree.add_file(relative(&path), format!("{text}\n{HARNESS_LINE}\n"));
                }
            }
        }
        self.link_the_rest(&mut tree, &copied);
        tree.write(self.folder)
    }

    pub fn root_manifest(&self) -> PathBuf {
        path_in(self.folder, &self.project.root).join("Cargo.toml")
    }

    /// The members, but for a copy of the library, since a build holds only ours.
    fn members(&self) -> impl Iterator<Item = (&Path, &cargo_metadata::Package)> {
        let members = self.project.members();
        members.filter(|(_, package)| ![LIBRARY, MACROS].contains(&package.name.as_str()))
    }

    /// The generated crate that stands in for a dependency. Patches take care of a registry's.
    fn stand_in(&self, package: &str, dependency: &Table) -> Option<PathBuf> {
        let is_direct = dependency.contains_key("path") || dependency.contains_key("git");
        self.crates.folder(package).filter(|_| is_direct)
    }

    /// The workspace, and each package outside it whose dependencies must change. The others stay
    /// where they are, so that projects can share their builds.
    fn copied_folders(&self) -> BTreeSet<PathBuf> {
        let mut copied: BTreeSet<_> = self.members().map(|(it, _)| it.to_owned()).collect();
        copied.insert(self.project.root.clone());
        let mut count = 0;
        while count < copied.len() {
            count = copied.len();
            for (folder, manifest) in &self.project.manifests {
                if copied.contains(folder) {
                    continue;
                }
                let workspace = Project::workspace_of(folder, manifest);
                let mut manifest = manifest.clone();
                let changes = |(package, dependency): &(String, &mut Table)| {
                    let path = manifest::text(dependency, "path");
                    self.stand_in(package, dependency).is_some()
                        || path.is_some_and(|it| copied.contains(&manifest::join(folder, it)))
                        || dependency.contains_key("workspace")
                            && workspace.as_ref().is_some_and(|it| copied.contains(it))
                };
                if manifest::dependencies(&mut manifest).iter().any(changes) {
                    copied.insert(folder.clone());
                    copied.extend(workspace);
                }
            }
        }
        copied
    }

    fn manifest(&self, folder: &Path, copied: &BTreeSet<PathBuf>) -> Table {
        let mut manifest = self.project.manifests[folder].clone();
        for (package, dependency) in manifest::dependencies(&mut manifest) {
            if let Some(stand_in) = self.stand_in(&package, dependency) {
                manifest::redirect(dependency, &stand_in);
            } else if let Some(path) = manifest::text(dependency, "path") {
                let mut path = manifest::join(folder, path);
                if copied.contains(&path) {
                    path = path_in(self.folder, &path);
                }
                dependency.insert("path".into(), manifest::path_value(&path));
            }
        }
        if self.members().any(|(member, _)| member == folder) {
            self.add_harness(&mut manifest);
        } else if folder != self.project.root {
            keep_library_in_place(folder, &mut manifest);
        }
        if folder == self.project.root {
            self.define_workspace(&mut manifest, copied);
            self.add_patches(&mut manifest);
        }
        manifest
    }

    fn add_harness(&self, manifest: &mut Table) {
        if !self.has_harness {
            return;
        }
        let is_old_spelling = manifest.contains_key("dev_dependencies");
        let list = if is_old_spelling {
            "dev_dependencies"
        } else {
            "dev-dependencies"
        };
        let folder = self
            .crates
            .folder(HARNESS)
            .expect("the harness is embedded");
        manifest::redirect(manifest::table(manifest, &[list, HARNESS]), &folder);
    }

    /// Names the members outright. A lone package needs this too, or cargo would look for its
    /// workspace in the folders above the shadow.
    fn define_workspace(&self, manifest: &mut Table, copied: &BTreeSet<PathBuf>) {
        let root = &self.project.root;
        let list = |folders: Vec<&Path>| {
            let path = |folder: &Path| match folder.strip_prefix(root) {
                Ok(inside) => manifest::path_value(&Path::new(".").join(inside)),
                Err(_) => manifest::path_value(&path_in(self.folder, folder)),
            };
            Value::Array(folders.into_iter().map(path).collect())
        };
        let members: Vec<_> = self.members().map(|(folder, _)| folder).collect();
        let others = copied.iter().map(PathBuf::as_path);
        let others = others.filter(|it| it != root && !members.contains(it));
        let workspace = manifest::table(manifest, &["workspace"]);
        workspace.insert("exclude".into(), list(others.collect()));
        workspace.insert("members".into(), list(members));
    }

    fn add_patches(&self, manifest: &mut Table) {
        for (source, package) in self.patches {
            let Some(folder) = self.crates.folder(package) else {
                continue;
            };
            let patches = manifest::table(manifest, &["patch", source]);
            // The project's own patch of this package has been redirected, under whatever key.
            let path = manifest::path_value(&folder);
            if !patches.values().any(|it| it.get("path") == Some(&path)) {
                let patch = manifest::table(patches, &[&format!("runq-{package}")]);
                patch.insert("package".into(), package.as_str().into());
                manifest::redirect(patch, &folder);
            }
        }
    }

    /// Links what a build script may reach by a relative path: the packages, their repository and
    /// the workspace's neighbours.
    fn link_the_rest(&self, tree: &mut Tree, copied: &BTreeSet<PathBuf>) {
        let root = &self.project.root;
        let repository = root.ancestors().find(|it| it.join(".git").exists());
        let mut tops: Vec<_> = copied.iter().map(PathBuf::as_path).collect();
        tops.extend(repository.into_iter().chain([folder_of(root)]));
        let folders: BTreeSet<_> = tree.folders().into_iter().map(Path::to_owned).collect();
        for folder in &folders {
            let real = Path::new("/").join(folder);
            if !tops.iter().any(|top| real.starts_with(top)) {
                continue;
            }
            for entry in fs::read_dir(real).into_iter().flatten().flatten() {
                let path = folder.join(entry.file_name());
                if !folders.contains(&path) && !self.target.starts_with(entry.path()) {
                    tree.0.entry(path).or_insert(Entry::Link(entry.path()));
                }
            }
        }
    }
}

/// Cargo gives rustc the full path of a package that is no member, so make it the user's.
fn keep_library_in_place(folder: &Path, manifest: &mut Table) {
    let declared = manifest.get("lib").and_then(|it| it.get("path")?.as_str());
    let path = folder.join(declared.unwrap_or("src/lib.rs"));
    if manifest.contains_key("package") && path.exists() {
        manifest::table(manifest, &["lib"]).insert("path".into(), manifest::path_value(&path));
    }
}

fn relative(path: &Path) -> &Path {
    path.strip_prefix("/").unwrap_or(path)
}
