//! The user's project, which is only ever read.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use cargo_metadata::{Metadata, Package};
use toml::{Table, Value};

use crate::arguments::CargoArguments;
use crate::config::{Config, LOCK_PATH, Platform};
use crate::manifest::{self, folder_of};
use crate::{shell, tool};

pub struct Project {
    pub root: PathBuf,
    /// The folder whose manifest cargo would start from, which selects the default packages.
    pub current: PathBuf,
    /// The members alone, with no dependency resolved.
    pub metadata: Metadata,
    /// The folders that `default-members` selects, if it is set.
    pub default_members: Option<Vec<PathBuf>>,
    /// The manifest of every package and workspace that is reached by path, by its folder.
    pub manifests: BTreeMap<PathBuf, Table>,
    pub lock: Option<String>,
    pub config: Config,
    pub platforms: Vec<Platform>,
    /// The options that every call of cargo needs.
    pub common_options: Vec<OsString>,
    /// The `--lockfile-path` of the nightly releases before 1.95, which is not for the shadow.
    pub lock_option: Vec<OsString>,
    /// The values of `--package`.
    selected: Vec<OsString>,
}

impl Project {
    pub fn find(arguments: &CargoArguments) -> Result<Self> {
        let here = env::current_dir().context("could not read the current directory")?;
        let manifest = match arguments.values("--manifest-path").last() {
            Some(path) => manifest::join(&here, path),
            None => nearest_manifest(&here)?,
        };
        let mut common_options = arguments.only(&["--config", "--offline", "-Z"]);
        if arguments.has(&["--frozen"]) && !arguments.has(&["--offline"]) {
            common_options.push("--offline".into());
        }
        let lock_option = arguments.only(&["--lockfile-path"]);
        let mut cargo = tool::cargo("metadata", &manifest);
        cargo.args(&common_options).args(&lock_option);
        let metadata = tool::metadata(cargo.arg("--no-deps"))?;
        let config = Config::load(&here, arguments)?;
        if config.is_on("term.quiet") && !arguments.has(&["-v", "--verbose"]) {
            shell::be_quiet();
        }
        let root = PathBuf::from(&metadata.workspace_root);
        let lock_path = match arguments.values("--lockfile-path").last() {
            Some(path) => path.into(),
            None => config.lock_path()?.unwrap_or(root.join("Cargo.lock")),
        };
        let selected = arguments.values("-p").chain(arguments.values("--package"));
        let mut project = Self {
            lock: fs::read_to_string(lock_path).ok(),
            current: folder_of(&manifest).to_owned(),
            default_members: None,
            manifests: BTreeMap::new(),
            platforms: config.platforms(arguments)?,
            selected: selected.map(Into::into).collect(),
            root,
            metadata,
            config,
            common_options,
            lock_option,
        };
        project.manifests = project.read_manifests()?;
        project.default_members = project.read_default_members()?;
        Ok(project)
    }

    pub fn target_folder(&self, arguments: &CargoArguments) -> Result<PathBuf> {
        Ok(match arguments.values("--target-dir").last() {
            Some(folder) => path::absolute(folder)?,
            None => self.metadata.target_directory.clone().into(),
        })
    }

    /// Whether `target` is the only platform to build for.
    pub fn is_only_for(&self, target: &str) -> bool {
        self.platforms.iter().all(|it| it.name == target)
    }

    /// The folder of each member, with its package.
    pub fn members(&self) -> impl Iterator<Item = (&Path, &Package)> {
        self.metadata.packages.iter().map(|it| (folder(it), it))
    }

    /// The names of the members that cargo's options select. A pattern is taken to match none.
    pub fn selected_members(&self, arguments: &CargoArguments) -> impl Iterator<Item = &str> {
        let is_selected = |package: &&Package| match arguments.has(&["--workspace", "--all"]) {
            true => !arguments
                .values("--exclude")
                .any(|it| it == package.name.as_str()),
            false if !self.selected.is_empty() => self.selects(&package.name),
            false => self
                .metadata
                .workspace_default_members
                .contains(&package.id),
        };
        let members = self.metadata.packages.iter();
        members.filter(is_selected).map(|it| it.name.as_str())
    }

    /// Whether the flags turn on tokio's unstable API.
    pub fn has_unstable_tokio(&self) -> bool {
        let mut flags = self.platforms.iter().flat_map(|it| &it.rustflags);
        flags.any(|flag| flag.ends_with("tokio_unstable"))
    }

    /// What cargo says of the workspace that `manifest` is in. This touches no lock file.
    pub fn members_of(&self, manifest: &Path) -> Result<Metadata> {
        let mut cargo = tool::cargo("metadata", manifest);
        tool::metadata(cargo.args(&self.common_options).arg("--no-deps"))
    }

    /// What cargo says of the packages in `folders`. It builds, but will not describe, one that lies
    /// in a workspace which neither lists nor excludes it. Unless it is selected, that is left out.
    pub fn packages_in(&self, folders: &BTreeSet<PathBuf>) -> Result<BTreeMap<PathBuf, Package>> {
        let entry = |package: &Package| (folder(package).to_owned(), package.clone());
        let mut packages = BTreeMap::from_iter(self.metadata.packages.iter().map(entry));
        for folder in folders.iter() {
            let package = self.manifests[folder].get("package");
            let name = package.and_then(|it| it.get("name")?.as_str());
            let Some(name) = name.filter(|_| !packages.contains_key(folder)) else {
                continue;
            };
            match self.members_of(&folder.join("Cargo.toml")) {
                Ok(found) => packages.extend(found.packages.iter().map(entry)),
                Err(error) if self.selects(name) => {
                    return Err(error.context(format!("could not list the targets of {name}")));
                }
                Err(_) => {}
            }
        }
        Ok(packages)
    }

    /// The root of the workspace that the package in `folder` inherits from.
    pub fn workspace_of(&self, folder: &Path, manifest: &Table) -> Option<PathBuf> {
        if self.members().any(|(member, _)| member == folder) {
            return Some(self.root.clone());
        }
        let named = manifest.get("package").and_then(|it| it.get("workspace"));
        if let Some(named) = named.and_then(Value::as_str) {
            return Some(manifest::join(folder, named));
        }
        let holds = |root: &Path| {
            let manifest = manifest::read(&root.join("Cargo.toml")).ok()?;
            let workspace = manifest.get("workspace")?;
            let lists = |key| {
                let paths = workspace.get(key).and_then(Value::as_array);
                let mut paths = paths.into_iter().flatten().filter_map(Value::as_str);
                paths.any(|path| folder.starts_with(root.join(path)))
            };
            (root == folder || lists("members") || !lists("exclude")).then(|| root.to_owned())
        };
        folder.ancestors().find_map(holds)
    }

    /// Has `cargo` use the lock file beside the shadow's `root_manifest`, whatever its config says.
    pub fn use_shadows_lock(&self, cargo: &mut Command, root_manifest: &Path) {
        if self.config.has(LOCK_PATH) {
            let path = manifest::path_value(&root_manifest.with_file_name("Cargo.lock"));
            cargo.arg(format!("--config={LOCK_PATH}={path}"));
        }
    }

    fn selects(&self, package: &str) -> bool {
        let mut specs = self.selected.iter().map(|it| it.to_string_lossy());
        specs.any(|it| it.split(['@', '#', '/']).any(|part| part == package))
    }

    fn read_manifests(&self) -> Result<BTreeMap<PathBuf, Table>> {
        let mut manifests = BTreeMap::new();
        let mut pending: Vec<_> = self.members().map(|(it, _)| it.to_owned()).collect();
        pending.push(self.root.clone());
        while let Some(folder) = pending.pop() {
            let path = folder.join("Cargo.toml");
            // Cargo reports a missing one, if the build needs it.
            if manifests.contains_key(&folder) || !path.exists() {
                continue;
            }
            let mut manifest = manifest::read(&path)?;
            // Before the edition of 2024, this is another name for the table.
            if let Some(package) = manifest.remove("project") {
                manifest.entry("package").or_insert(package);
            }
            for (_, dependency) in manifest::dependencies(&mut manifest) {
                let path = manifest::text(dependency, "path");
                pending.extend(path.map(|path| manifest::join(&folder, path)));
            }
            pending.extend(self.workspace_of(&folder, &manifest));
            manifests.insert(folder, manifest);
        }
        Ok(manifests)
    }

    fn read_default_members(&self) -> Result<Option<Vec<PathBuf>>> {
        let workspace = self.manifests[&self.root].get("workspace");
        if workspace.and_then(|it| it.get("default-members")).is_none() {
            return Ok(None);
        }
        // Cargo reads the key only when it starts from the root.
        let metadata = self.members_of(&self.root.join("Cargo.toml"))?;
        let packages = metadata.workspace_default_packages().into_iter();
        Ok(Some(packages.map(|it| folder(it).to_owned()).collect()))
    }
}

fn folder(package: &Package) -> &Path {
    folder_of(package.manifest_path.as_ref())
}

fn nearest_manifest(here: &Path) -> Result<PathBuf> {
    let mut candidates = here.ancestors().map(|folder| folder.join("Cargo.toml"));
    candidates.find(|path| path.exists()).with_context(|| {
        format!(
            "could not find `Cargo.toml` in `{}` or any parent directory\n\
             Run `cargo runq` inside a cargo project, or name one with `--manifest-path`.",
            here.display()
        )
    })
}
