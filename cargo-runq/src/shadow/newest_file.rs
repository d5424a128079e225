//! A package's newest file, by which cargo decides to run a build script that names no input.
//!
//! The files are those that cargo's reference gives under "The `exclude` and `include` fields".
//! `cargo package --list` refuses packages that build well, such as one whose README is missing.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use toml::Value;
use walkdir::WalkDir;

use crate::project::Project;

/// The file's time and path. No file in `target` counts, and the shadow has its own lock file.
pub(super) fn describe(project: &Project, folder: &Path, target: &Path) -> Result<String> {
    let include = patterns(project, folder, "include");
    let mut exclude = patterns(project, folder, "exclude");
    let listed = include.is_empty().then(|| list_with_git(folder)).flatten();
    if listed.is_none() {
        exclude.insert(0, ".*");
    }
    let (include, exclude) = (matcher(folder, &include)?, matcher(folder, &exclude)?);
    let left_out = [
        target.to_owned(),
        folder.join("target"),
        project.root.join("Cargo.lock"),
    ];
    let belongs = |path: &Path, is_folder: bool| {
        let matches = |it: &Gitignore| it.matched_path_or_any_parents(path, is_folder).is_ignore();
        let mut parents = path.ancestors().take_while(|it| *it != folder);
        let is_foreign = left_out.iter().any(|it| path.starts_with(it))
            || parents.any(|it| it.join("Cargo.toml").exists());
        let is_chosen = match include.is_empty() {
            true => !matches(&exclude),
            false => is_folder || matches(&include),
        };
        path == folder || path == folder.join("Cargo.toml") || is_chosen && !is_foreign
    };
    // git lists a submodule, or a link to a folder, as one entry.
    let walk = |start| {
        let entries = WalkDir::new(start).follow_links(true).into_iter();
        entries.filter_entry(|it| belongs(it.path(), it.file_type().is_dir()))
    };
    let starts = listed.unwrap_or_else(|| vec![folder.to_owned()]);
    let entries = starts.into_iter().flat_map(walk).flatten();
    let files = entries.filter(|it| it.file_type().is_file());
    let dated = files.filter_map(|it| Some((it.metadata().ok()?.modified().ok()?, it.into_path())));
    Ok(format!("{:?}", dated.max()))
}

/// The files that git does not ignore, if it tracks the package's manifest.
fn list_with_git(folder: &Path) -> Option<Vec<PathBuf>> {
    let list = |options: &[&str]| {
        let mut git = Command::new("git");
        git.current_dir(folder).args(["ls-files", "-z"]);
        let output = git.args(options).output().ok()?;
        output.status.success().then_some(output.stdout)
    };
    list(&["--error-unmatch", "Cargo.toml"])?;
    let names = list(&["--cached", "--others", "--exclude-standard"])?;
    let names = names.split(|&byte| byte == 0).filter(|it| !it.is_empty());
    Some(names.map(|it| folder.join(OsStr::from_bytes(it))).collect())
}

/// The package's `include` or `exclude`, which it may inherit.
fn patterns<'a>(project: &'a Project, folder: &Path, key: &str) -> Vec<&'a str> {
    let manifest = &project.manifests[folder];
    let inherited = || {
        let root = project
            .manifests
            .get(&project.workspace_of(folder, manifest)?)?;
        root.get("workspace")?.get("package")?.get(key)
    };
    let list = match manifest["package"].get(key) {
        Some(Value::Table(_)) => inherited(),
        own => own,
    };
    let items = list.and_then(Value::as_array).into_iter().flatten();
    items.filter_map(Value::as_str).collect()
}

fn matcher(folder: &Path, patterns: &[&str]) -> Result<Gitignore> {
    let mut builder = GitignoreBuilder::new(folder);
    for pattern in patterns {
        builder.add_line(None, pattern)?;
    }
    Ok(builder.build()?)
}
