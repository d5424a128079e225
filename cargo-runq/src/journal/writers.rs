//! Whether a file is open for writing already. Its writer's changes could not be told from a test's.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::thread;
use std::time::Duration;

/// The `libc` crate lacks it.
const F_SETSIG: i32 = 10;
/// A process that we are starting has copies of our own descriptors for a moment.
const TRIES: u32 = 5;
const PAUSE: Duration = Duration::from_millis(20);

/// False where it cannot be known, as for another user's file.
pub fn has_writer(path: &Path) -> bool {
    let is_refused = || {
        let file = File::open(path).ok()?;
        // NFS refuses a lease for reasons of its own.
        (rustix::fs::fstatfs(&file).ok()?.f_type != libc::NFS_SUPER_MAGIC).then_some(())?;
        // Linux grants this lease only if there is no writer. One that comes before the file is
        // closed causes a signal, so that is set to one which is ignored.
        // SAFETY: these requests take a number, and the descriptor is open.
        let result = unsafe {
            libc::fcntl(file.as_raw_fd(), F_SETSIG, libc::SIGURG);
            libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK)
        };
        (result == -1 && io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock)
            .then_some(())
    };
    (0..TRIES).all(|_| is_refused().inspect(|()| thread::sleep(PAUSE)).is_some())
}
