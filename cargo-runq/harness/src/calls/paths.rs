//! What each system call touches, so that the search can aim at races for it.

use std::ffi::{CStr, c_int, c_long};
use std::os::unix::ffi::OsStrExt;

use libc::*;

use super::arguments::Call;
use crate::process::Effect::{self, Amends, Reads, Writes};
use crate::process::{Process, Touch, Touched};

/// The calls that take a path, or that only a real file answers.
pub const NUMBERS: &[c_long] = &[
    SYS_open,
    SYS_openat,
    SYS_stat,
    SYS_lstat,
    SYS_fstat,
    SYS_newfstatat,
    SYS_statx,
    SYS_access,
    SYS_mkdir,
    SYS_mkdirat,
    SYS_rmdir,
    SYS_unlink,
    SYS_unlinkat,
    SYS_rename,
    SYS_renameat,
    SYS_renameat2,
    SYS_linkat,
    SYS_symlinkat,
    SYS_utimensat,
    SYS_pread64,
    SYS_pwrite64,
    SYS_ftruncate,
];

/// A path, and the folder that it starts from.
#[derive(Clone, Copy)]
pub struct PathAt<'a>(pub c_int, pub &'a CStr);

/// What a call does to the paths that it takes.
#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    None,
    Contents,
    /// It may make or remove the name.
    Entry,
}

#[allow(non_upper_case_globals)]
pub fn paths_of(call: &Call) -> ([Option<PathAt<'_>>; 2], Change) {
    let words = call.words();
    let text = |place: usize| {
        // SAFETY: below, this is given only the places at which a call has a C string, or null.
        (words[place] != 0).then(|| unsafe { CStr::from_ptr(words[place] as _) })
    };
    let plain = |place| text(place).map(|path| PathAt(AT_FDCWD, path));
    let at = |place: usize| text(place + 1).map(|path| PathAt(words[place] as c_int, path));
    let of_flags = |flags: c_long| match flags as c_int {
        flags if flags & (O_CREAT | O_TRUNC) != 0 => Change::Entry,
        _ => Change::None,
    };
    match call.number() {
        SYS_open => ([plain(0), None], of_flags(words[1])),
        SYS_openat => ([at(0), None], of_flags(words[2])),
        SYS_stat | SYS_lstat | SYS_access | SYS_readlink => ([plain(0), None], Change::None),
        SYS_newfstatat | SYS_statx => ([at(0), None], Change::None),
        SYS_chmod | SYS_truncate => ([plain(0), None], Change::Contents),
        SYS_utimensat => ([at(0), None], Change::Contents),
        SYS_mkdir | SYS_rmdir | SYS_unlink => ([plain(0), None], Change::Entry),
        SYS_mkdirat | SYS_unlinkat => ([at(0), None], Change::Entry),
        SYS_symlink => ([plain(1), None], Change::Entry),
        SYS_symlinkat => ([at(1), None], Change::Entry),
        SYS_rename | SYS_link => ([plain(0), plain(1)], Change::Entry),
        SYS_renameat | SYS_renameat2 | SYS_linkat => ([at(0), at(2)], Change::Entry),
        _ => ([None, None], Change::None),
    }
}

impl PathAt<'_> {
    /// Its folder, and then itself.
    pub fn touched(self, process: &Process) -> Option<[Touched; 2]> {
        let start = match (self.0, self.1.to_bytes()) {
            (_, [b'/', ..]) => Touched::ROOT,
            (AT_FDCWD, _) => {
                Touched::ROOT.walk(std::env::current_dir().ok()?.as_os_str().as_bytes())[1]
            }
            (folder, _) => process.open_files.get(folder)?,
        };
        Some(start.walk(self.1.to_bytes()))
    }
}

#[allow(non_upper_case_globals)]
pub fn touches(process: &Process, call: Call) -> Vec<Touch> {
    let on_descriptor = |effect: Effect| {
        let number = call.words()[0] as c_int;
        Vec::from_iter(match process.descriptors.get(number) {
            // A read takes what another could have read.
            Ok(file) if call.number() != SYS_fstat => {
                Some((Touched::channel(file.channel()), Writes))
            }
            _ => process.open_files.get(number).map(|path| (path, effect)),
        })
    };
    match call.number() {
        SYS_read | SYS_readv | SYS_pread64 | SYS_fstat => on_descriptor(Reads),
        SYS_close if process.descriptors.get(call.words()[0] as c_int).is_err() => Vec::new(),
        SYS_write | SYS_writev | SYS_pwrite64 | SYS_ftruncate | SYS_lseek | SYS_flock
        | SYS_close | SYS_sendfile | SYS_bind | SYS_listen | SYS_accept | SYS_accept4
        | SYS_connect | SYS_shutdown | SYS_sendto | SYS_recvfrom | SYS_sendmsg | SYS_recvmsg
        | SYS_sendmmsg | SYS_recvmmsg | SYS_epoll_ctl | SYS_epoll_wait | SYS_epoll_pwait
        | SYS_epoll_pwait2 | SYS_timerfd_settime => on_descriptor(Writes),
        _ => {
            let (paths, change) = paths_of(&call);
            let touched = paths
                .into_iter()
                .flatten()
                .filter_map(|it| it.touched(process));
            let mut touches = Vec::new();
            for [folder, file] in touched {
                touches.push((
                    file,
                    if change == Change::None {
                        Reads
                    } else {
                        Writes
                    },
                ));
                touches.extend((change == Change::Entry).then_some((folder, Amends)));
            }
            touches
        }
    }
}
