//! The class `disk`. A call that fails is not made, and a short one is made for fewer bytes.
//!
//! Only regular files and folders have faults. The standard streams, the system's own files and the
//! program's have none, as a replay may print more than its search did, or resolve a backtrace.

use std::ffi::{OsStr, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;
use std::{env, fs};

use runq_exec_search::model::Topic;

use crate::calls::arguments::Call;
use crate::calls::paths::{PathAt, paths_of};
use crate::disks::{Action, descriptor_path};
use crate::process::Process;
use crate::processor::numbers::*;
use crate::real;

/// The folders of the system's own files.
const SPARED: [&str; 8] = [
    "/proc",
    "/sys",
    "/dev",
    "/etc",
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/share",
];
const BROKEN: Fault = Fault::Error(EIO, "EIO");
const NO_SPACE: Fault = Fault::Error(ENOSPC, "ENOSPC");
const ERRORS: [Fault; 2] = [BROKEN, NO_SPACE];
const INTERRUPT: Fault = Fault::Error(EINTR, "EINTR");

/// The descriptor whose last write filled the disk, or else -1.
static FILLED: AtomicI32 = AtomicI32::new(-1);

#[derive(Clone, Copy)]
enum Fault {
    Error(c_int, &'static str),
    /// It moves only so many bytes.
    Short(usize),
    /// It writes only so many, and the next write finds no space.
    Fills(usize),
}

/// What a descriptor leads to.
struct Open {
    path: PathBuf,
    status: stat,
    flags: c_int,
}

/// The call to make, which may be a shorter one, or else the number of the error to give.
/// `is_programs` is false for a call that a shared library makes past the replaced functions.
#[allow(non_upper_case_globals)]
pub fn disturb(process: &Process, call: Call, is_programs: bool) -> Result<Call, c_int> {
    if !process.allows_in_test(Topic::FailDisk) {
        return Ok(call);
    }
    let number = call.words()[0] as c_int;
    let fault = match call.number() {
        SYS_read | SYS_readv | SYS_pread64 => of_read(process, call, is_programs),
        SYS_write | SYS_writev | SYS_pwrite64 | SYS_pwritev => of_write(process, call, is_programs),
        SYS_copy_file_range => of_copy(process, call.words()[2] as c_int),
        SYS_fsync | SYS_fdatasync => of_sync(process, number),
        SYS_open | SYS_openat | SYS_rename | SYS_renameat | SYS_renameat2 => of_path(process, call),
        SYS_close => {
            take_filled(number);
            None
        }
        SYS_dup2 | SYS_dup3 => {
            take_filled(call.words()[1] as c_int);
            None
        }
        _ => None,
    };
    match fault {
        None => Ok(call),
        Some(Fault::Error(error, _)) => Err(error),
        Some(Fault::Short(count)) => Ok(call.shortened(count)),
        Some(Fault::Fills(count)) => {
            FILLED.store(number, Relaxed);
            Ok(call.shortened(count))
        }
    }
}

fn of_read(process: &Process, call: Call, is_programs: bool) -> Option<Fault> {
    let number = call.words()[0] as c_int;
    let file = find(process, number).filter(|it| it.is_file_for(O_RDONLY))?;
    let start = match call.number() == SYS_pread64 {
        true => call.words()[3],
        false => real::position(number),
    };
    let left = usize::try_from(file.status.st_size.saturating_sub(start)).unwrap_or(0);
    let part = file.part_of(call.first_buffer()?.1.min(left));
    of_transfer(process, &file, "read", part, is_programs)
}

fn of_write(process: &Process, call: Call, is_programs: bool) -> Option<Fault> {
    let number = call.words()[0] as c_int;
    let file = find(process, number).filter(|it| it.is_file_for(O_WRONLY))?;
    let part = file.part_of(call.first_buffer()?.1);
    if take_filled(number) {
        return Some(NO_SPACE);
    }
    let errors = match part {
        Some(part) => &[BROKEN, NO_SPACE, Fault::Fills(part)][..],
        None => &[BROKEN, NO_SPACE],
    };
    of_transfer(process, &file, "write", part, is_programs)
        .or_else(|| choose(process, Topic::FailDisk, errors, "write", &file.path))
}

/// What a read or a write must ride out. stdio gives up at `EINTR`, and its caller cannot mend that.
fn of_transfer(
    process: &Process,
    file: &Open,
    verb: &str,
    part: Option<usize>,
    is_programs: bool,
) -> Option<Fault> {
    let (short, interrupt) = (part.map(Fault::Short), is_programs.then_some(INTERRUPT));
    choose(
        process,
        Topic::ShortTransfer,
        short.as_slice(),
        verb,
        &file.path,
    )
    .or_else(|| {
        choose(
            process,
            Topic::InterruptTransfer,
            interrupt.as_slice(),
            verb,
            &file.path,
        )
    })
}

fn take_filled(number: c_int) -> bool {
    (FILLED.compare_exchange(number, -1, Relaxed, Relaxed)).is_ok()
}

fn of_copy(process: &Process, target: c_int) -> Option<Fault> {
    let file = find(process, target).filter(|it| it.is_file_for(O_WRONLY))?;
    choose(process, Topic::FailDisk, &ERRORS, "write", &file.path)
}

fn of_sync(process: &Process, number: c_int) -> Option<Fault> {
    let file = find(process, number)?;
    let fault = choose(process, Topic::FailDisk, &ERRORS, "sync", &file.path)?;
    process.disk_call(&|| Some(Action::FailSync(descriptor_path(number))), &|| 0);
    Some(fault)
}

/// An open or a rename. Only one that makes a name needs space, and one of a missing file fails as it is.
#[allow(non_upper_case_globals)]
fn of_path(process: &Process, call: Call) -> Option<Fault> {
    let (is_rename, flags) = match call.number() {
        SYS_open => (false, call.words()[1] as c_int),
        SYS_openat => (false, call.words()[2] as c_int),
        _ => (true, 0),
    };
    let PathAt(folder, name) = paths_of(&call).0[0]?;
    let name = Path::new(OsStr::from_bytes(name.to_bytes()));
    // An allocator may read the system's files, and must not be asked for memory then.
    if is_systems(name) || flags & O_PATH != 0 {
        return None;
    }
    let (path, needs_space) = process.privately(|| {
        let path = match folder {
            _ if name.is_absolute() => name.to_owned(),
            AT_FDCWD => env::current_dir().ok()?.join(name),
            folder => path_of(folder)?.join(name),
        };
        let kind = fs::metadata(&path).ok().map(|it| it.file_type());
        let is_on_disk = kind.is_none_or(|it| it.is_file() || it.is_dir()) && !is_spared(&path);
        let needs_space = match kind {
            Some(_) => is_rename || flags & O_TMPFILE == O_TMPFILE,
            None if flags & O_CREAT != 0 => true,
            None => return None,
        };
        is_on_disk.then_some((path, needs_space))
    })?;
    choose(
        process,
        Topic::FailDisk,
        &ERRORS[..1 + usize::from(needs_space)],
        if is_rename { "rename" } else { "open" },
        &path,
    )
}

fn choose(
    process: &Process,
    topic: Topic,
    faults: &[Fault],
    verb: &str,
    path: &Path,
) -> Option<Fault> {
    process.choose_fault(topic, faults, |fault| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        // Linux calls it by its inode, which differs in a replay.
        let name = if name.ends_with(" (deleted)") {
            "a file with no name".into()
        } else {
            format!("`{name}`")
        };
        match fault {
            Fault::Error(_, error) => format!("fail its {verb} of {name} with `{error}`"),
            Fault::Short(count) => format!("cut its {verb} of {name} short after {count} bytes"),
            Fault::Fills(count) => {
                format!("have its write of {name} meet `ENOSPC` after {count} bytes")
            }
        }
    })
}

/// `None` unless the descriptor may have faults.
fn find(process: &Process, number: c_int) -> Option<Open> {
    let status = real::status(number)
        .ok()
        .filter(|_| number > STDERR_FILENO)?;
    let is_same = |stream| {
        real::status(stream)
            .is_ok_and(|it| (it.st_dev, it.st_ino) == (status.st_dev, status.st_ino))
    };
    let flags = real::flags(number);
    if ![S_IFREG, S_IFDIR].contains(&(status.st_mode & S_IFMT))
        || flags & O_PATH != 0
        || is_same(STDOUT_FILENO)
        || is_same(STDERR_FILENO)
    {
        return None;
    }
    let path = process.privately(|| path_of(number).filter(|it| !is_spared(it)))?;
    Some(Open {
        path,
        status,
        flags,
    })
}

fn path_of(number: c_int) -> Option<PathBuf> {
    fs::read_link(descriptor_path(number)).ok()
}

fn is_systems(path: &Path) -> bool {
    SPARED.iter().any(|it| path.starts_with(it)) && !path.starts_with("/dev/shm")
}

fn is_spared(path: &Path) -> bool {
    let program = env::current_exe().unwrap_or_default();
    is_systems(path)
        || path.parent() == program.parent()
        || path.extension().is_some_and(|it| it == "so")
        || path.as_os_str().as_bytes().starts_with(b"/memfd:")
}

impl Open {
    /// `access` is `O_RDONLY` or `O_WRONLY`.
    fn is_file_for(&self, access: c_int) -> bool {
        self.status.st_mode & S_IFMT == S_IFREG
            && [access, O_RDWR].contains(&(self.flags & O_ACCMODE))
    }

    /// What a short call moves of `length` bytes. Direct I/O moves only whole blocks.
    fn part_of(&self, length: usize) -> Option<usize> {
        (length > 1 && self.flags & O_DIRECT == 0).then_some(length / 2)
    }
}
