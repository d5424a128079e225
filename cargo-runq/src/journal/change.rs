//! A change to files that a call is about to make.

use std::path::{Path, PathBuf};

/// Its paths are absolute, and lead through no symbolic link. The call may yet fail.
pub enum Change {
    /// Opens a file for writing.
    Write {
        path: PathBuf,
        may_create: bool,
        may_exist: bool,
    },
    Truncate(PathBuf),
    /// Makes a folder, a symbolic link or a special file.
    Create(PathBuf),
    Remove(PathBuf),
    /// Sets the mode, the owner, the times or an extended attribute.
    Attributes(PathBuf),
    Link([PathBuf; 2]),
    Rename([PathBuf; 2]),
    Exchange([PathBuf; 2]),
}

impl Change {
    pub fn paths(&self) -> &[PathBuf] {
        match self {
            Self::Write { path, .. } | Self::Create(path) => std::slice::from_ref(path),
            Self::Truncate(path) | Self::Remove(path) | Self::Attributes(path) => {
                std::slice::from_ref(path)
            }
            Self::Link(paths) | Self::Rename(paths) | Self::Exchange(paths) => paths,
        }
    }

    /// Whether, as the files are now, it will fail or has nothing to change.
    pub fn is_idle(&self) -> bool {
        let exists = |path: &Path| path.symlink_metadata().is_ok();
        match self {
            Self::Write {
                path,
                may_create,
                may_exist,
            } => match path.symlink_metadata() {
                Ok(found) => !(*may_exist && found.is_file()),
                Err(_) => !may_create,
            },
            Self::Truncate(path) => !path.is_file(),
            Self::Create(path) | Self::Link([_, path]) => exists(path),
            Self::Remove(path) | Self::Attributes(path) => !exists(path),
            Self::Rename([from, to]) => from == to || !exists(from),
            Self::Exchange([one, other]) => !exists(one) || !exists(other),
        }
    }
}
