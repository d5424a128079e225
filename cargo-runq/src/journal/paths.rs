//! The file that a path means to another process.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// Linux gives up after this many symbolic links.
const LINKS: u32 = 40;

/// `path`, which is absolute, with no symbolic link in it, but for the last unless that is to be
/// followed. It need not exist. `fs::canonicalize` would take `/proc/self` for the command, and
/// `/dev/stdout` and `/dev/fd` lead there.
pub fn resolve(path: &Path, follows_last: bool, thread: u32) -> PathBuf {
    let (mut resolved, mut rest, mut links) = (PathBuf::new(), path.to_owned(), 0);
    loop {
        let mut components = rest.components();
        match components.next() {
            None => return resolved,
            Some(Component::ParentDir) => _ = resolved.pop(),
            Some(Component::CurDir) => {}
            Some(component) => resolved.push(component),
        }
        rest = components.as_path().to_owned();
        if resolved == Path::new("/proc/self") || resolved == Path::new("/proc/thread-self") {
            resolved.set_file_name(thread.to_string());
        } else if (follows_last || rest.components().next().is_some())
            && links < LINKS
            && let Ok(target) = fs::read_link(&resolved)
        {
            resolved.pop();
            (rest, links) = (target.join(rest), links + 1);
        }
    }
}

/// Whether the kernel makes up what is at `path`, so that there is nothing to save.
pub fn is_kernels(path: &Path) -> bool {
    let is_in = |folder| path.starts_with(folder);
    is_in("/proc") || is_in("/sys") || is_in("/dev") && !is_in("/dev/shm")
}
