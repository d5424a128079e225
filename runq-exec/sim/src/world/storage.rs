//! The folders that outlive a power cut. Only `cargo runq test` can cut the power, so elsewhere they
//! are plain temporary folders.

use std::cell::{Cell, OnceCell};
use std::io::ErrorKind;
use std::path::PathBuf;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{env, fs, process};

/// False in the harness's build for a project without the library, whose tests cannot ask for a disk.
/// The compiler then leaves out the code for one.
pub const MAY_HAVE_DISKS: bool = cfg!(feature = "check");

/// What a power cut may lose, for [`power_cuts_with`](crate::power_cuts_with).
///
/// Each variant has these rules.
///
/// | Rule | Why |
/// |---|---|
/// | Data that was not synced may be lost, by blocks of 4 KiB and in any order. | Linux writes dirty pages back in no promised order. |
/// | A change of length may be lost, and an append may read as zeros. | The XFS FAQ explains such zeros. |
/// | A rename saves no data. | btrfs saves it first only with `flushoncommit`, which is off by default. ext4's `auto_da_alloc` covers only a file that is replaced, and its manual calls programs that count on that broken. |
/// | After a failed sync the data may be gone, though the next sync succeeds. | Linux reports such an error once. |
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Durability {
    /// What ext4, XFS or btrfs can lose. Changes to names survive in order, and syncing a file saves
    /// its name, as all three journal or log their names. btrfs logs only the file that is synced,
    /// so a later change to another name may still be lost.
    #[default]
    Linux,
    /// Also any name whose folder was not synced.
    Posix,
}

/// Where a run's boot starts from.
#[derive(Debug)]
pub struct BootState {
    pub dir: PathBuf,
    pub number: u32,
    pub promises: Vec<String>,
    /// Outside a search, the folder lasts as long as this does.
    pub temporary: Option<Arc<TemporaryFolder>>,
}

/// The disks of a process that `cargo runq test` simulates.
pub trait Disks {
    /// From now on, the search may stop the process.
    fn boot(&self, durability: Durability) -> BootState;

    fn promise(&self, text: &str);

    fn host_dir(&self, host: &str) -> PathBuf;

    /// Takes a host's files from its code, which is about to be killed.
    fn stop_host(&self, host: &str, is_power_cut: bool);
}

#[derive(Default)]
pub struct Storage {
    /// Present if the run is a whole process.
    pub disks: OnceCell<Weak<dyn Disks>>,
    temporary: OnceCell<Arc<TemporaryFolder>>,
    has_booted: Cell<bool>,
}

impl Storage {
    pub(crate) fn disks(&self) -> Option<Rc<dyn Disks>> {
        self.disks.get()?.upgrade()
    }

    /// `None` if it has been called before.
    pub(crate) fn boot(&self, durability: Durability) -> Option<BootState> {
        (!self.has_booted.replace(true)).then(|| match self.disks() {
            Some(disks) => disks.boot(durability),
            None => BootState {
                dir: self.plain_dir("boot"),
                number: 1,
                promises: Vec::new(),
                temporary: self.temporary.get().cloned(),
            },
        })
    }

    #[cfg(all(feature = "net", unix))]
    pub(crate) fn host_dir(&self, host: &str) -> PathBuf {
        match self.disks() {
            Some(disks) => disks.host_dir(host),
            None => self.plain_dir(&format!("host-{host}")),
        }
    }

    fn plain_dir(&self, name: &str) -> PathBuf {
        let dir = self
            .temporary
            .get_or_init(|| TemporaryFolder::new().into())
            .0
            .join(name);
        let made = fs::create_dir_all(&dir);
        made.unwrap_or_else(|error| panic!("could not make {}: {error}", dir.display()));
        dir
    }
}

/// Dropping it removes the folder.
#[derive(Debug)]
pub struct TemporaryFolder(PathBuf);

impl TemporaryFolder {
    fn new() -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        loop {
            let name = format!("runq-{}-{}", process::id(), MADE.fetch_add(1, Relaxed));
            let path = env::temp_dir().join(name);
            match fs::create_dir(&path) {
                Ok(()) => return Self(path),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => panic!("could not make {}: {error}", path.display()),
            }
        }
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.0);
    }
}
