//! The user's project, which is only ever read.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use cargo_config2::{Config, Walk};
use cargo_metadata::{Metadata, MetadataCommand};
use toml::Table;

use crate::arguments::CargoArguments;
use crate::manifest;

pub struct Project {
    pub root: PathBuf,
    /// The folder whose manifest cargo would start from, which selects the default packages.
    pub current: PathBuf,
    /// The members alone, with no dependency resolved.
    pub metadata: Metadata,
    /// The manifest of every package and workspace that is reached by path, by its folder.
    pub manifests: BTreeMap<PathBuf, Table>,
    pub lock: Option<String>,
    pub config: Config,
    /// The text of each of cargo's config files.
    pub config_files: Vec<String>,
    /// The platforms to build for.
    pub targets: Vec<String>,
    /// The options that every call of cargo needs.
    pub common_options: Vec<OsString>,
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
        let mut command = cargo("metadata", &manifest);
        let metadata = metadata(command.args(&common_options).arg("--no-deps"))?;
        let config = Config::load_with_cwd(&here)?;
        let targets = arguments.values("--target").map(|it| it.to_string_lossy());
        let targets = config.build_target_for_cli(targets)?;
        let host = config.host_triple()?;
        let mut targets: Vec<_> = targets
            .iter()
            .map(|it| it.replace("host-tuple", host))
            .collect();
        if targets.is_empty() {
            targets.push(host.to_owned());
        }
        let root = PathBuf::from(&metadata.workspace_root);
        let mut project = Self {
            lock: fs::read_to_string(root.join("Cargo.lock")).ok(),
            current: folder_of(&manifest).to_owned(),
            manifests: BTreeMap::new(),
            config_files: Walk::new(&here).flat_map(fs::read_to_string).collect(),
            root,
            metadata,
            config,
            targets,
            common_options,
        };
        project.manifests = project.read_manifests()?;
        Ok(project)
    }

    pub fn target_folder(&self, arguments: &CargoArguments) -> Result<PathBuf> {
        Ok(match arguments.values("--target-dir").last() {
            Some(folder) => path::absolute(folder)?,
            None => self.metadata.target_directory.clone().into(),
        })
    }

    /// The folder of each member, with its package.
    pub fn members(&self) -> impl Iterator<Item = (&Path, &cargo_metadata::Package)> {
        let packages = self.metadata.packages.iter();
        packages.map(|package| (folder_of(package.manifest_path.as_ref()), package))
    }

    /// The root of the workspace that the package in `folder` would inherit from.
    pub fn workspace_of(folder: &Path, manifest: &Table) -> Option<PathBuf> {
        let named = manifest.get("package").and_then(|it| it.get("workspace"));
        let start = manifest::join(folder, named.and_then(|it| it.as_str()).unwrap_or(""));
        let is_root = |folder: &&Path| {
            manifest::read(&folder.join("Cargo.toml")).is_ok_and(|it| it.contains_key("workspace"))
        };
        start.ancestors().find(is_root).map(Path::to_owned)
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
            for (_, dependency) in manifest::dependencies(&mut manifest) {
                let path = manifest::text(dependency, "path");
                pending.extend(path.map(|path| manifest::join(&folder, path)));
            }
            if !self.members().any(|(member, _)| member == folder) {
                pending.extend(Self::workspace_of(&folder, &manifest));
            }
            manifests.insert(folder, manifest);
        }
        Ok(manifests)
    }
}

pub fn plain_cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// Cargo always runs in the user's directory, where it finds their config and their toolchain.
pub fn cargo(subcommand: &str, manifest: &Path) -> Command {
    let mut command = plain_cargo();
    command.arg(subcommand).arg("--manifest-path").arg(manifest);
    command
}

/// Runs cargo out of sight, and returns what it printed. Its complaint becomes the error.
pub fn output(cargo: &mut Command) -> Result<String> {
    let output = cargo.output().context("could not start cargo")?;
    if !output.status.success() {
        let printed = String::from_utf8_lossy(&output.stderr);
        let printed = anstream::adapter::strip_str(&printed).to_string();
        let complaint = printed.split_once("error: ").map(|(_, rest)| rest);
        bail!("{}", complaint.unwrap_or(&printed).trim_end());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn metadata(cargo: &mut Command) -> Result<Metadata> {
    let json = output(cargo.arg("--format-version=1"))?;
    Ok(MetadataCommand::parse(json)?)
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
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
