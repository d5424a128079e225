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

    /// Makes `root` hold these entries and no others. It never writes through a link.
    pub fn write(&self, root: &Path) -> Result<()> {
        let failed = |path: &Path| format!("could not write {}", path.display());
        let folders = self.folders();
        for folder in &folders {
            let path = root.join(folder);
            let keep = |name: &Path| {
                let entry = folder.join(name);
                self.0.contains_key(&entry) || folders.contains(&*entry)
            };
            make_folder(&path, keep).with_context(|| failed(&path))?;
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

fn make_folder(path: &Path, keep: impl Fn(&Path) -> bool) -> io::Result<()> {
    // A trailing slash would make the system follow a link.
    let path = path.components().as_path();
    if !is_folder(path) {
        remove(path)?;
        return fs::create_dir_all(path);
    }
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        if !keep(entry.file_name().as_ref()) {
            remove(&entry.path())?;
        }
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
