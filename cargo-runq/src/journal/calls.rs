//! The system calls that are stopped, and what each is about to do.

use std::ffi::{OsStr, c_int, c_long};
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::change::Change;
use super::filter::{Rule, Stopped};
use super::numbers::*;
use super::paths;

const WRITES: c_int = O_WRONLY | O_RDWR | O_CREAT | O_TRUNC;
/// The `libc` crate lacks these.
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;

pub enum Call {
    Change(Change),
    Execute(PathBuf),
    /// It binds a real socket to a port of its own choice.
    TakePort,
    /// It connects a real socket to an IP address.
    Connect,
    /// It sets up this, past which the filter cannot see.
    Bypass(&'static str),
    Harmless,
}

type Decoder = fn(&Caller<'_>) -> io::Result<Call>;

/// Each call's number, and how to read its arguments.
#[rustfmt::skip]
const CALLS: &[(c_long, Decoder)] = &[
    (SYS_open, |it| it.open(it.path(0)?, it.flags(1))),
    (SYS_openat, |it| it.open(it.path_at(0)?, it.flags(2))),
    (SYS_openat2, |it| it.open(it.path_at(0)?, c_int::from_ne_bytes(it.array(2)?))),
    (SYS_creat, |it| it.open(it.path(0)?, O_WRONLY | O_CREAT)),
    (SYS_truncate, |it| it.name(Change::Truncate, it.resolve(&it.path(0)?, true))),
    (SYS_mkdir, |it| it.name(Change::Create, it.path(0)?)),
    (SYS_mkdirat, |it| it.name(Change::Create, it.path_at(0)?)),
    (SYS_mknod, |it| it.name(Change::Create, it.path(0)?)),
    (SYS_mknodat, |it| it.name(Change::Create, it.path_at(0)?)),
    (SYS_symlink, |it| it.name(Change::Create, it.path(1)?)),
    (SYS_symlinkat, |it| it.name(Change::Create, it.path_at(1)?)),
    (SYS_unlink, |it| it.name(Change::Remove, it.path(0)?)),
    (SYS_unlinkat, |it| it.name(Change::Remove, it.path_at(0)?)),
    (SYS_rmdir, |it| it.name(Change::Remove, it.path(0)?)),
    (SYS_link, |it| it.link(it.path(0)?, it.path(1)?, 0)),
    (SYS_linkat, |it| it.link(it.path_at(0)?, it.path_at(2)?, it.flags(4))),
    (SYS_rename, |it| it.rename(it.path(0)?, it.path(1)?, 0)),
    (SYS_renameat, |it| it.rename(it.path_at(0)?, it.path_at(2)?, 0)),
    (SYS_renameat2, |it| it.rename(it.path_at(0)?, it.path_at(2)?, it.flags(4))),
    (SYS_chmod, |it| it.attributes(it.path(0)?, 0)),
    (SYS_fchmod, |it| it.attributes(it.descriptor(0), 0)),
    (SYS_fchmodat, |it| it.attributes(it.path_at(0)?, 0)),
    (SYS_fchmodat2, |it| it.attributes(it.path_at(0)?, it.flags(3))),
    (SYS_chown, |it| it.attributes(it.path(0)?, 0)),
    (SYS_fchown, |it| it.attributes(it.descriptor(0), 0)),
    (SYS_lchown, |it| it.attributes(it.path(0)?, AT_SYMLINK_NOFOLLOW)),
    (SYS_fchownat, |it| it.attributes(it.path_at(0)?, it.flags(4))),
    (SYS_utime, |it| it.attributes(it.path(0)?, 0)),
    (SYS_utimes, |it| it.attributes(it.path(0)?, 0)),
    (SYS_futimesat, |it| it.attributes(it.path_at(0)?, 0)),
    (SYS_utimensat, |it| it.attributes(it.path_at(0)?, it.flags(3))),
    (SYS_setxattr, |it| it.attributes(it.path(0)?, 0)),
    (SYS_fsetxattr, |it| it.attributes(it.descriptor(0), 0)),
    (SYS_lsetxattr, |it| it.attributes(it.path(0)?, AT_SYMLINK_NOFOLLOW)),
    (SETXATTRAT, |it| it.attributes(it.path_at(0)?, it.flags(2))),
    (SYS_removexattr, |it| it.attributes(it.path(0)?, 0)),
    (SYS_fremovexattr, |it| it.attributes(it.descriptor(0), 0)),
    (SYS_lremovexattr, |it| it.attributes(it.path(0)?, AT_SYMLINK_NOFOLLOW)),
    (REMOVEXATTRAT, |it| it.attributes(it.path_at(0)?, it.flags(2))),
    (SYS_bind, |it| it.bind()),
    (SYS_connect, |it| Ok(if it.has_port()? { Call::Connect } else { Call::Harmless })),
    (SYS_execve, |it| it.path(0).map(Call::Execute)),
    (SYS_execveat, |it| it.path_at(0).map(Call::Execute)),
    (SYS_io_uring_setup, |_| Ok(Call::Bypass("io_uring"))),
    (SYS_seccomp, |_| Ok(Call::Bypass("a seccomp listener of its own"))),
];

#[allow(non_upper_case_globals)]
pub fn rules() -> impl Iterator<Item = Rule> {
    CALLS.iter().map(|&(number, _)| Rule {
        number,
        only_with: match number {
            SYS_open => Some((1, WRITES as u32)),
            SYS_openat => Some((2, WRITES as u32)),
            SYS_seccomp => Some((1, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER as u32)),
            _ => None,
        },
    })
}

/// Fails if the caller's memory may not be read.
pub fn decode(call: &Stopped) -> io::Result<Call> {
    let decoder = CALLS.iter().find(|(number, _)| *number == call.number);
    let decoder = decoder.expect("the filter stops only these calls").1;
    let memory = File::open(format!("/proc/{}/mem", call.thread));
    match memory.and_then(|memory| decoder(&Caller { call, memory })) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Err(error),
        // The caller has died, or has passed a bad pointer, which the kernel will refuse too.
        decoded => Ok(decoded.unwrap_or(Call::Harmless)),
    }
}

/// Says what a thread that sleeps in the call with this number is waiting for.
#[allow(non_upper_case_globals)]
pub fn describe_wait(number: Option<c_long>) -> &'static str {
    match number {
        Some(SYS_read | SYS_readv) => "a read of a named pipe or a device",
        Some(SYS_write | SYS_writev) => "a write to a named pipe or a device",
        Some(SYS_open | SYS_openat) => "the opening of a named pipe",
        Some(SYS_wait4 | SYS_waitid) => "a wait for a child process",
        Some(SYS_fcntl | SYS_flock) => "a wait for another process's lock on a file",
        _ => "a system call that is not simulated",
    }
}

/// Its methods take the places of arguments.
struct Caller<'a> {
    call: &'a Stopped,
    memory: File,
}

impl Caller<'_> {
    fn flags(&self, place: usize) -> c_int {
        self.call.arguments[place] as c_int
    }

    fn array<const N: usize>(&self, place: usize) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        (self.memory).read_exact_at(&mut bytes, self.call.arguments[place])?;
        Ok(bytes)
    }

    /// The C string at `address`, of no more than `most` bytes. A null one is empty.
    fn text(&self, address: u64, most: usize) -> io::Result<PathBuf> {
        let mut bytes = vec![0; most];
        if address != 0 {
            _ = self.memory.read_at(&mut bytes, address)?;
        }
        let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
        Ok(OsStr::from_bytes(text).into())
    }

    fn in_proc(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.call.thread).into()
    }

    fn descriptor(&self, place: usize) -> PathBuf {
        match self.flags(place) {
            libc::AT_FDCWD => self.in_proc("cwd"),
            number => self.in_proc(&format!("fd/{number}")),
        }
    }

    fn path(&self, place: usize) -> io::Result<PathBuf> {
        let path = self.text(self.call.arguments[place], libc::PATH_MAX as usize)?;
        match path.as_os_str().is_empty() {
            true => Err(io::ErrorKind::NotFound.into()),
            false => Ok(self.in_proc("cwd").join(path)),
        }
    }

    /// A descriptor, and then a path that starts from it. With none, the descriptor's own file.
    fn path_at(&self, place: usize) -> io::Result<PathBuf> {
        let path = self.text(self.call.arguments[place + 1], libc::PATH_MAX as usize)?;
        Ok(match path.as_os_str().is_empty() {
            true => self.resolve(&self.descriptor(place), true),
            false => self.descriptor(place).join(path),
        })
    }

    fn resolve(&self, path: &Path, follows_last: bool) -> PathBuf {
        paths::resolve(path, follows_last, self.call.thread)
    }

    fn open(&self, path: PathBuf, flags: c_int) -> io::Result<Call> {
        let may_exist = flags & (O_CREAT | O_EXCL) != O_CREAT | O_EXCL;
        Ok(match flags & WRITES {
            0 => Call::Harmless,
            _ => Call::Change(Change::Write {
                path: self.resolve(&path, may_exist && flags & libc::O_NOFOLLOW == 0),
                may_create: flags & O_CREAT != 0,
                may_exist,
            }),
        })
    }

    fn name(&self, change: fn(PathBuf) -> Change, path: PathBuf) -> io::Result<Call> {
        Ok(Call::Change(change(self.resolve(&path, false))))
    }

    fn attributes(&self, path: PathBuf, flags: c_int) -> io::Result<Call> {
        let path = self.resolve(&path, flags & AT_SYMLINK_NOFOLLOW == 0);
        Ok(Call::Change(Change::Attributes(path)))
    }

    fn link(&self, from: PathBuf, to: PathBuf, flags: c_int) -> io::Result<Call> {
        let from = self.resolve(&from, flags & AT_SYMLINK_FOLLOW != 0);
        Ok(Call::Change(Change::Link([from, self.resolve(&to, false)])))
    }

    fn rename(&self, from: PathBuf, to: PathBuf, flags: c_int) -> io::Result<Call> {
        let paths = [from, to].map(|path| self.resolve(&path, false));
        Ok(Call::Change(match flags as u32 & libc::RENAME_EXCHANGE {
            0 => Change::Rename(paths),
            _ => Change::Exchange(paths),
        }))
    }

    fn family(&self) -> io::Result<c_int> {
        Ok(u16::from_ne_bytes(self.array(1)?).into())
    }

    /// Whether the address of a `bind` or a `connect` is an IP address with a port other than 0.
    fn has_port(&self) -> io::Result<bool> {
        let is_ip = [libc::AF_INET, libc::AF_INET6].contains(&self.family()?);
        Ok(is_ip && self.array::<4>(1)?[2..] != [0, 0])
    }

    fn bind(&self) -> io::Result<Call> {
        if self.has_port()? {
            return Ok(Call::TakePort);
        } else if self.family()? != libc::AF_UNIX {
            return Ok(Call::Harmless);
        }
        let [_, address, length, ..] = self.call.arguments;
        let length = (length as u32 as usize).clamp(2, size_of::<libc::sockaddr_un>());
        match self.text(address + 2, length - 2)? {
            // An abstract name is no file, but only one socket can have it.
            path if path.as_os_str().is_empty() => Ok(Call::TakePort),
            path => self.name(Change::Create, self.in_proc("cwd").join(path)),
        }
    }
}
