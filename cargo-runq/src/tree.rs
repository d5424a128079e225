//! A folder of generated files and links. Writing it touches only what differs, since cargo
//! rebuilds whatever has a new time stamp.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{BuildHasher, Hash};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustc_hash::FxBuildHasher;

/// The file that names all that was written to a folder.
const LISTING: &str = ".runq-listing";

#[derive(Clone)]
pub enum Entry {
    File(String),
    Link(PathBuf),
}

/// The entries, by their paths inside the folder.
#[derive(Clone, Default)]
pub struct Tree(pub BTreeMap<PathBuf, Entry>);

impl Tree {
    pub fn add_file(&mut self, path: impl Into<PathBuf>, text: impl Into<String>) {
        self.0.insert(path.into(), Entry::File(text.into()));
    }

    pub fn file_mut(&mut self, path: &str) -> Result<&mut String> {
        match self.0.get_mut(Path::new(path)) {
            Some(Entry::File(text)) => Ok(text),
            _ => anyhow::bail!("there is no file {path}"),
        }
    }

    pub fn take(&mut self, path: &str) -> Result<String> {
        let text = std::mem::take(self.file_mut(path)?);
        self.0.remove(Path::new(path));
        Ok(text)
    }

    /// Every folder that leads to an entry, parents first.
    pub fn folders(&self) -> BTreeSet<&Path> {
        let paths = self.0.keys();
        paths.flat_map(|path| path.ancestors().skip(1)).collect()
    }

    /// Puts these entries in `root`, and removes those of an earlier call. It never writes through
    /// a link. What a build script has added stays, as cargo would not run the script again.
    pub fn write(&self, root: &Path) -> Result<()> {
        let failed = |path: &Path| format!("could not write {}", path.display());
        let folders = self.folders();
        let mut paths = folders.clone();
        paths.extend(self.0.keys().map(PathBuf::as_path));
        replace_listing(root, &paths).with_context(|| failed(root))?;
        for folder in &folders {
            let path = root.join(folder);
            make_folder(&path).with_context(|| failed(&path))?;
        }
        for (path, entry) in &self.0 {
            let path = root.join(path);
            entry.write(&path).with_context(|| failed(&path))?;
        }
        Ok(())
    }
}

impl Entry {
    /// Puts the entry in place in one step, as another command's cargo may be reading it.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let is_current = match self {
            Self::File(text) => {
                !path.is_symlink() && fs::read(path).is_ok_and(|old| old == text.as_bytes())
            }
            Self::Link(target) => fs::read_link(path).is_ok_and(|old| old == *target),
        };
        if is_current {
            return Ok(());
        }
        let draft = path.with_file_name(".runq-draft");
        remove(&draft)?;
        match self {
            Self::File(text) => fs::write(&draft, text)?,
            Self::Link(target) => symlink(target, &draft)?,
        }
        if is_folder(path) {
            remove(path)?;
        }
        fs::rename(draft, path)
    }
}

/// A short name for `value`, the same in every run.
pub fn digest(value: impl Hash) -> String {
    format!("{:016x}", FxBuildHasher.hash_one(value))
}

/// Records `paths` as ours, and removes what was ours and no longer is.
fn replace_listing(root: &Path, paths: &BTreeSet<&Path>) -> io::Result<()> {
    fs::create_dir_all(root)?;
    let listing = root.join(LISTING);
    let before = fs::read_to_string(&listing).unwrap_or_default();
    for old in before
        .split('\0')
        .map(Path::new)
        .filter(|it| !paths.contains(it))
    {
        let mut parents = old.ancestors().skip(1);
        if old.is_relative() && parents.all(|it| is_folder(&root.join(it))) {
            remove(&root.join(old))?;
        }
    }
    let paths = Vec::from_iter(paths.iter().map(|it| it.to_string_lossy()));
    Entry::File(paths.join("\0")).write(&listing)
}

fn make_folder(path: &Path) -> io::Result<()> {
    if !is_folder(path) {
        remove(path)?;
        fs::create_dir(path)?;
    }
    Ok(())
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|it| it.is_dir())
}

fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
