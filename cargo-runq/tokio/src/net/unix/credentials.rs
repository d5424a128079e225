//! Who is at the other end of a Unix stream.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

use super::{gid_t, pid_t, uid_t};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct UCred {
    uid: uid_t,
    gid: gid_t,
    pid: Option<pid_t>,
}

impl UCred {
    pub fn uid(&self) -> uid_t {
        self.uid
    }

    pub fn gid(&self) -> gid_t {
        self.gid
    }

    pub fn pid(&self) -> Option<pid_t> {
        self.pid
    }

    #[cfg(target_os = "linux")]
    pub(super) fn of_peer(socket: BorrowedFd<'_>) -> io::Result<Self> {
        // The fields of `ucred`, each of 32 bits.
        let [pid, uid, gid] = option(socket, libc::SOL_SOCKET, libc::SO_PEERCRED)?;
        let pid = Some(pid as pid_t);
        Ok(Self { uid, gid, pid })
    }

    #[cfg(not(target_os = "linux"))]
    pub(super) fn of_peer(socket: BorrowedFd<'_>) -> io::Result<Self> {
        let (mut uid, mut gid) = (0, 0);
        // SAFETY: both pointers are valid for a write of their types.
        if unsafe { libc::getpeereid(socket.as_raw_fd(), &mut uid, &mut gid) } != 0 {
            return Err(io::Error::last_os_error());
        }
        #[cfg(target_vendor = "apple")]
        let pid = Some(option::<1>(socket, libc::SOL_LOCAL, libc::LOCAL_PEEREPID)?[0] as pid_t);
        #[cfg(not(target_vendor = "apple"))]
        let pid = None;
        Ok(Self { uid, gid, pid })
    }
}

#[cfg(any(target_os = "linux", target_vendor = "apple"))]
fn option<const N: usize>(socket: BorrowedFd<'_>, level: i32, name: i32) -> io::Result<[u32; N]> {
    let mut words = [0; N];
    let (room, mut size) = (words.as_mut_ptr().cast(), size_of::<[u32; N]>() as _);
    // SAFETY: `room` is valid for writes of `size` bytes, and any bytes make valid words.
    match unsafe { libc::getsockopt(socket.as_raw_fd(), level, name, room, &mut size) } {
        0 => Ok(words),
        _ => Err(io::Error::last_os_error()),
    }
}
