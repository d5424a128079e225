//! Files and directories, as in [`std::fs`]. Unix only.
//!
//! Each call runs on the pool of [`spawn_blocking`](crate::spawn_blocking), and needs no executor.
//! Once its future has been polled, the call runs to its end even if the future is dropped. In a
//! simulation the files are real, and the search picks when each call's result shows.
//!
//! ```no_run
//! # runq_exec::block_on(async {
//! runq_exec::fs::write("greeting.txt", "hello").await?;
//! assert_eq!(runq_exec::fs::read_to_string("greeting.txt").await?, "hello");
//! # Ok::<(), std::io::Error>(())
//! # }).unwrap();
//! ```

mod dir;
pub(crate) mod file;
mod options;

use std::fs::{Metadata, Permissions};
use std::io;
use std::path::{Path, PathBuf};

pub use dir::{DirBuilder, DirEntry, ReadDir, read_dir};
pub use file::File;
pub use options::OpenOptions;

use crate::io::unblock;

macro_rules! calls_on_paths {
    ($($(#[$doc:meta])* $name:ident($($path:ident),*) -> $output:ty = $call:path;)*) => {$(
        $(#[$doc])*
        pub async fn $name($($path: impl AsRef<Path>),*) -> io::Result<$output> {
            $(let $path = $path.as_ref().to_owned();)*
            unblock(move || $call($($path),*)).await
        }
    )*};
}

calls_on_paths! {
    /// The absolute form of a path, with every link followed.
    canonicalize(path) -> PathBuf = std::fs::canonicalize;
    /// Copies a file's contents and permissions over `to`, and gives the number of bytes.
    copy(from, to) -> u64 = std::fs::copy;
    /// Makes a directory, whose parent must exist.
    create_dir(path) -> () = std::fs::create_dir;
    /// Makes a directory and its missing parents. It may exist already.
    create_dir_all(path) -> () = std::fs::create_dir_all;
    /// Gives the file `original` the further name `link`.
    hard_link(original, link) -> () = std::fs::hard_link;
    /// Describes what a path leads to, following links.
    metadata(path) -> Metadata = std::fs::metadata;
    /// Reads a whole file.
    read(path) -> Vec<u8> = std::fs::read;
    /// Where a symbolic link points.
    read_link(path) -> PathBuf = std::fs::read_link;
    /// Reads a whole file, which must hold UTF-8.
    read_to_string(path) -> String = std::fs::read_to_string;
    /// Removes an empty directory.
    remove_dir(path) -> () = std::fs::remove_dir;
    /// Removes a directory and all that it holds, without following links.
    remove_dir_all(path) -> () = std::fs::remove_dir_all;
    /// Removes a file.
    remove_file(path) -> () = std::fs::remove_file;
    /// Moves a file or directory, replacing any file at `to`.
    rename(from, to) -> () = std::fs::rename;
    /// Makes `link` a symbolic link to `original`.
    symlink(original, link) -> () = std::os::unix::fs::symlink;
    /// Like [`metadata`], but describes a symbolic link itself.
    symlink_metadata(path) -> Metadata = std::fs::symlink_metadata;
    /// Whether a path leads anywhere. It fails if that cannot be told.
    try_exists(path) -> bool = std::fs::exists;
}

/// Changes the permissions of a file or directory.
pub async fn set_permissions(path: impl AsRef<Path>, perm: Permissions) -> io::Result<()> {
    let path = path.as_ref().to_owned();
    unblock(move || std::fs::set_permissions(path, perm)).await
}

/// Makes a file hold exactly `contents`, creating it if need be.
pub async fn write(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let (path, contents) = (path.as_ref().to_owned(), contents.as_ref().to_owned());
    unblock(move || std::fs::write(path, contents)).await
}
