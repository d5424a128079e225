//! Notices when something other than the test changes a file that the test has changed.
//!
//! inotify does not say who caused an event. But each of the test's opens for writing ends in one
//! close, and each of its renames in one arrival. So an event beyond those is another's.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

pub struct Others {
    inotify: OwnedFd,
    /// By the watch of its folder, which follows a rename, and its name.
    files: HashMap<(i32, OsString), Watched>,
}

#[derive(Default)]
struct Watched {
    path: PathBuf,
    /// The closes and arrivals that the test has yet to cause.
    expected: u32,
    /// Whether the test may cause a write with no close to follow.
    may_be_written: bool,
}

impl Others {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            inotify: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?,
            files: HashMap::new(),
        })
    }

    /// Watches `path`, and expects that many more closes and arrivals. Gives all that it expects.
    pub fn expect(&mut self, path: &Path, events: u32) -> io::Result<u32> {
        Ok(self.watch(path)?.map_or(0, |file| {
            file.expected = file.expected.saturating_add(events);
            file.expected
        }))
    }

    /// Watches `path`, which the test is about to change without opening it.
    pub fn allow_write(&mut self, path: &Path) -> io::Result<()> {
        self.watch(path)?
            .into_iter()
            .for_each(|it| it.may_be_written = true);
        Ok(())
    }

    fn watch(&mut self, path: &Path) -> io::Result<Option<&mut Watched>> {
        let Some((folder, name)) = path.parent().zip(path.file_name()) else {
            return Ok(None);
        };
        let flags = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::MOVED_TO;
        let watch = match inotify::add_watch(&self.inotify, folder, flags) {
            Err(error @ (Errno::NOSPC | Errno::NOMEM)) => return Err(error.into()),
            // There is no such folder, or we may not read it.
            Err(_) => return Ok(None),
            Ok(watch) => watch,
        };
        let file = self.files.entry((watch, name.into())).or_default();
        path.clone_into(&mut file.path);
        Ok(Some(file))
    }

    /// The watched paths that something else has changed since the last call.
    pub fn changes(&mut self) -> Vec<PathBuf> {
        let (mut buffer, mut changed) = ([MaybeUninit::uninit(); 4096], Vec::new());
        let mut reader = inotify::Reader::new(&self.inotify, &mut buffer);
        while let Ok(event) = reader.next() {
            let name = OsStr::from_bytes(event.file_name().unwrap_or_default().to_bytes());
            let key = (event.wd(), name.to_owned());
            let is_write = event.events().contains(ReadFlags::MODIFY);
            match self.files.get_mut(&key) {
                Some(file) if is_write && (file.expected > 0 || file.may_be_written) => {}
                Some(file) if file.expected > 0 => file.expected -= 1,
                Some(_) => changed.extend(self.files.remove(&key).map(|it| it.path)),
                None => {}
            }
        }
        // Writing to a named pipe changes nothing that lasts.
        changed.retain(|it| !it.metadata().is_ok_and(|it| it.file_type().is_fifo()));
        changed
    }

    /// Watches no path any more.
    pub fn clear(&mut self) {
        self.files.clear();
    }
}
