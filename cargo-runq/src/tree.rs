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
use walkdir::WalkDir;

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

    /// Makes `root` hold these entries and nothing else.
    pub fn write(&self, root: &Path) -> Result<()> {
        let failed = |path: &Path| format!("could not write {}", path.display());
        self.remove_the_rest(root).with_context(|| failed(root))?;
        for (path, entry) in &self.0 {
            let path = root.join(path);
            let folder = fs::create_dir_all(path.parent().unwrap_or(root));
            folder
                .and_then(|()| entry.write(&path))
                .with_context(|| failed(&path))?;
        }
        Ok(())
    }

    /// This removes a link where a folder should be, so nothing is written through one.
    fn remove_the_rest(&self, root: &Path) -> Result<()> {
        fs::create_dir_all(root)?;
        let folders = BTreeSet::from_iter(self.0.keys().flat_map(|it| it.ancestors().skip(1)));
        for found in WalkDir::new(root).min_depth(1).contents_first(true) {
            let found = found?;
            let path = found.path().strip_prefix(root)?;
            match found.file_type().is_dir() {
                true if !folders.contains(path) => fs::remove_dir(found.path())?,
                false if !self.0.contains_key(path) => fs::remove_file(found.path())?,
                _ => {}
            }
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
        _ = fs::remove_file(&draft);
        match self {
            Self::File(text) => fs::write(&draft, text)?,
            Self::Link(target) => symlink(target, &draft)?,
        }
        fs::rename(draft, path)
    }
}

/// A short name for `value`, the same in every run.
pub fn digest(value: impl Hash) -> String {
    format!("{:016x}", FxBuildHasher.hash_one(value))
}
