//! Calls on files. Each is made for real. It then updates the file's virtual times, and counts
//! towards a spin.

use std::ffi::{CStr, c_char, c_int, c_long, c_uint, c_void};

use libc::{AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_NOFOLLOW, FILE, iovec, mode_t, off_t, timespec};

use super::random;
use crate::current::with_process;
use crate::file_times::{self, note_change, note_given, note_lookup};
use crate::real::{errno, real, result_of, set_errno, simulate, system_call};

type Path = *const c_char;

fn note_descriptor(descriptor: c_int, has_written: bool) {
    // A replay prints more than its search did, and must take the same time.
    if descriptor > libc::STDERR_FILENO {
        // SAFETY: the path is a C string.
        unsafe { note_change(&[(descriptor, c"".as_ptr())], has_written) };
    }
}

/// A path has been made or removed, which changes its folder too.
///
/// # Safety
/// `path` is a C string.
unsafe fn note_entry(folder: c_int, path: Path) {
    // SAFETY: the caller says so.
    let bytes = unsafe { CStr::from_ptr(path) }.to_bytes();
    let mut parent = [0; libc::PATH_MAX as usize + 1];
    let slash = bytes.iter().rposition(|&byte| byte == b'/');
    let length = slash.map_or(0, |it| it + 1);
    if let Some(room) = parent[..libc::PATH_MAX as usize].get_mut(..length) {
        room.copy_from_slice(&bytes[..length]);
    }
    // SAFETY: the last byte of `parent` is still zero.
    unsafe { note_change(&[(folder, path), (folder, parent.as_ptr().cast())], false) };
}

/// # Safety
/// `path` is a C string.
unsafe fn note_open(folder: c_int, path: Path, flags: c_int) {
    if flags & (libc::O_CREAT | libc::O_TRUNC) != 0 {
        // SAFETY: the caller says so.
        unsafe { note_entry(folder, path) };
    }
}

/// Replaces functions by ones that pass the call on, and then do more if it has succeeded. Each
/// path is then known to be a C string.
macro_rules! pass_on {
    ($([$($name:ident),*] $arguments:tt -> $result:ty = $then:expr;)*) => {
        $($(pass_on!(@one $name $arguments -> $result = $then);)*)*
    };
    (@one $name:ident($($argument:ident: $type:ty),*) -> $result:ty = $then:expr) => {
        simulate! {
            fn $name($($argument: $type),*) -> $result {
                let result: $result = real!(as $name($($argument),*));
                match result {
                    0.. => $then,
                    _ => note_lookup(None),
                }
                Some(result)
            }
        }
    };
}

// In C, `open` is variadic. On x86-64 its mode arrives as this does.
pass_on! {
    [write](file: c_int, bytes: *const c_void, length: usize) -> isize = note_descriptor(file, true);
    [writev](file: c_int, parts: *const iovec, count: c_int) -> isize = note_descriptor(file, true);
    [pwrite, pwrite64](file: c_int, bytes: *const c_void, length: usize, at: off_t) -> isize =
        note_descriptor(file, true);
    [ftruncate, ftruncate64](file: c_int, length: off_t) -> c_int = note_descriptor(file, true);
    [open, open64](path: Path, flags: c_int, mode: mode_t) -> c_int = note_open(AT_FDCWD, path, flags);
    [openat, openat64](folder: c_int, path: Path, flags: c_int, mode: mode_t) -> c_int =
        note_open(folder, path, flags);
    [mkdir](path: Path, mode: mode_t) -> c_int = note_entry(AT_FDCWD, path);
    [rmdir](path: Path) -> c_int = note_entry(AT_FDCWD, path);
    [unlink](path: Path) -> c_int = note_entry(AT_FDCWD, path);
    [unlinkat](folder: c_int, path: Path, flags: c_int) -> c_int = note_entry(folder, path);
    [rename](from: Path, to: Path) -> c_int = { note_entry(AT_FDCWD, from); note_entry(AT_FDCWD, to) };
    [access](path: Path, mode: c_int) -> c_int = note_lookup(None);
    [flock](file: c_int, operation: c_int) -> c_int = note_lookup(None);
    [futimens](file: c_int, times: *const timespec) -> c_int = note_times(times);
    [utimensat](folder: c_int, path: Path, times: *const timespec, flags: c_int) -> c_int =
        note_times(times);
}

/// # Safety
/// `times` is null, or points to two.
pub unsafe fn note_times(times: *const timespec) {
    // SAFETY: the caller says so.
    let times = unsafe { times.cast::<[timespec; 2]>().as_ref() };
    let times = times.into_iter().flatten();
    note_given(times.map(|it| (it.tv_sec, it.tv_nsec)));
}

/// Whether it is `/dev/random` or `/dev/urandom`.
fn is_random_device(file: c_int) -> bool {
    // SAFETY: it holds only numbers, and the kernel writes one `stat`.
    let found = unsafe {
        let mut found: libc::stat = std::mem::zeroed();
        system_call(libc::SYS_fstat, [file.into(), &raw mut found as _]);
        found
    };
    let devices = [libc::makedev(1, 8), libc::makedev(1, 9)];
    found.st_mode & libc::S_IFMT == libc::S_IFCHR && devices.contains(&found.st_rdev)
}

simulate! {
    fn opendir(path: Path) -> *mut libc::DIR {
        note_lookup(None);
        None
    }

    fn read(file: c_int, bytes: *mut c_void, length: usize) -> isize {
        let result = real!(read(file, bytes, length));
        if result <= 0 {
            // A loop that waits for more to be written reads nothing, over and over.
            note_lookup(None);
        } else if with_process(|_| is_random_device(file)) == Some(true) {
            random::fill(bytes.cast(), result as usize, 0);
        }
        Some(result)
    }

    /// This sees what was written in some other way, such as by `fs::copy`.
    fn close(file: c_int) -> c_int {
        note_descriptor(file, false);
        None
    }

    /// stdio writes and closes without the functions above.
    fn fclose(stream: *mut FILE) -> c_int {
        let before = errno();
        let copy = libc::fcntl(libc::fileno(stream), libc::F_DUPFD_CLOEXEC, 0);
        set_errno(before);
        let result = real!(fclose(stream));
        if copy >= 0 {
            close(copy);
        }
        Some(result)
    }

    fn statx(folder: c_int, path: Path, flags: c_int, mask: c_uint, to: *mut libc::statx) -> c_int {
        let arguments = [folder.into(), path as _, flags.into(), mask.into(), to as _, 0];
        Some(result_of(simulate_statx(arguments)) as c_int)
    }
}

/// # Safety
/// The arguments are those of statx(2).
pub unsafe fn simulate_statx(arguments: [c_long; 6]) -> c_long {
    // SAFETY: the caller says so.
    let result = unsafe { system_call(libc::SYS_statx, arguments) };
    if result != 0 {
        note_lookup(None);
        return result;
    }
    // SAFETY: the kernel has just filled it.
    let found = unsafe { &mut *(arguments[4] as *mut libc::statx) };
    let (file, mut dates) = file_times::of_statx(found);
    note_lookup(Some((file, &mut dates)));
    let times = [
        &mut found.stx_atime,
        &mut found.stx_mtime,
        &mut found.stx_ctime,
        &mut found.stx_btime,
    ];
    for (time, (seconds, nanos)) in times.into_iter().zip(dates) {
        (time.tv_sec, time.tv_nsec) = (seconds, nanos as u32);
    }
    0
}

/// glibc before 2.33 has no such functions to pass a call on to, so these ask the kernel.
///
/// # Safety
/// The arguments are those of fstatat(2).
unsafe fn simulate_stat(folder: c_int, path: Path, found: *mut libc::stat, flags: c_int) -> c_int {
    let arguments = [folder.into(), path as _, found as _, flags.into()];
    // SAFETY: the caller says so, and on x86-64 the kernel's `stat` is libc's.
    let result = unsafe { system_call(libc::SYS_newfstatat, arguments) };
    if result != 0 {
        note_lookup(None);
        return result_of(result) as c_int;
    }
    // SAFETY: the kernel has just filled it.
    let it = unsafe { &mut *found };
    let file = (libc::major(it.st_dev), libc::minor(it.st_dev), it.st_ino);
    let mut dates = [
        (it.st_atime, it.st_atime_nsec),
        (it.st_mtime, it.st_mtime_nsec),
        (it.st_ctime, it.st_ctime_nsec),
        (0, 0),
    ];
    note_lookup(Some((file, &mut dates)));
    [
        (it.st_atime, it.st_atime_nsec),
        (it.st_mtime, it.st_mtime_nsec),
        (it.st_ctime, it.st_ctime_nsec),
        _,
    ] = dates;
    0
}

macro_rules! stat_functions {
    ($([$($name:ident),*] $arguments:tt = $call:expr;)*) => {
        $($(stat_functions!(@one $name $arguments $call);)*)*
    };
    (@one $name:ident($($argument:ident: $type:ty),*) $call:expr) => {
        simulate!(fn $name($($argument: $type),*) -> c_int { Some($call) });
    };
}

stat_functions! {
    [stat, stat64](path: Path, found: *mut libc::stat) = simulate_stat(AT_FDCWD, path, found, 0);
    [lstat, lstat64](path: Path, found: *mut libc::stat) = simulate_stat(AT_FDCWD, path, found, AT_SYMLINK_NOFOLLOW);
    [fstat, fstat64](file: c_int, found: *mut libc::stat) =
        simulate_stat(file.max(-1), c"".as_ptr(), found, AT_EMPTY_PATH);
    [fstatat, fstatat64](folder: c_int, path: Path, found: *mut libc::stat, flags: c_int) =
        simulate_stat(folder, path, found, flags);
}
