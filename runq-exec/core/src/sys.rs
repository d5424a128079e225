//! Safe forms of the system calls that std, mio and socket2 lack.
//!
//! A crate of such wrappers would take a quarter of a clean build.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_short};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::os::fd::{AsFd, AsRawFd, FromRawFd};
use std::ptr::null_mut;

/// Makes `call` again for as long as a signal interrupts it. It gives -1 when it fails.
fn checked(mut call: impl FnMut() -> c_int) -> io::Result<c_int> {
    loop {
        match call() {
            -1 if io::Error::last_os_error().kind() == ErrorKind::Interrupted => {}
            -1 => return Err(io::Error::last_os_error()),
            result => return Ok(result),
        }
    }
}

/// Lends any descriptor as a file, whose methods are the plain `read`, `write` and so on.
#[inline]
pub fn with_file<R>(io: &impl AsFd, work: impl FnOnce(&File) -> R) -> R {
    // SAFETY: the descriptor is open while `io` is borrowed, and this file never closes it.
    let file = ManuallyDrop::new(unsafe { File::from_raw_fd(io.as_fd().as_raw_fd()) });
    work(&file)
}

/// Sets the mode of any descriptor, and of its duplicates.
pub fn set_nonblocking(io: &impl AsFd, is_nonblocking: bool) -> io::Result<()> {
    let (number, mut value) = (io.as_fd().as_raw_fd(), c_int::from(is_nonblocking));
    // SAFETY: this request reads one `int`.
    checked(|| unsafe { libc::ioctl(number, libc::FIONBIO, &raw mut value) }).map(drop)
}

/// Which of `events` hold, along with any end or error. With `waits`, it blocks until one does.
pub(crate) fn poll(io: &impl AsFd, events: c_short, waits: bool) -> io::Result<c_short> {
    let mut entry = libc::pollfd {
        fd: io.as_fd().as_raw_fd(),
        events,
        revents: 0,
    };
    // SAFETY: the call reads and writes one entry.
    let poll = || unsafe { libc::poll(&mut entry, 1, if waits { -1 } else { 0 }) };
    checked(poll)?;
    Ok(entry.revents)
}

/// Blocks until a child has ended, and leaves it to be reaped.
pub(crate) fn wait_for_exit(child: u32) -> io::Result<()> {
    let (mut info, options) = (MaybeUninit::uninit(), libc::WEXITED | libc::WNOWAIT);
    // SAFETY: the call writes one `siginfo_t`.
    let wait = || unsafe { libc::waitid(libc::P_PID, child as _, info.as_mut_ptr(), options) };
    checked(wait).map(drop)
}

/// Reaps a child if it has ended. False if it is still running.
pub(crate) fn try_reap(child: u32) -> bool {
    // SAFETY: the call writes no status through a null pointer.
    unsafe { libc::waitpid(child as libc::pid_t, null_mut(), libc::WNOHANG) != 0 }
}

#[cfg(target_os = "linux")]
pub(crate) mod linux {
    use std::os::fd::OwnedFd;
    use std::time::Duration;

    use super::{AsRawFd, FromRawFd, c_int, checked, io, null_mut};

    /// Opens a descriptor that becomes readable when a child ends.
    pub fn open_process(child: u32) -> io::Result<OwnedFd> {
        // SAFETY: the call takes only numbers, and nothing else owns the descriptor that it opens.
        unsafe {
            let open = || libc::syscall(libc::SYS_pidfd_open, child as libc::pid_t, 0) as c_int;
            Ok(OwnedFd::from_raw_fd(checked(open)?))
        }
    }

    /// Opens a nonblocking timerfd on the clock of `Instant`.
    pub fn open_timer() -> io::Result<OwnedFd> {
        let flags = libc::TFD_CLOEXEC | libc::TFD_NONBLOCK;
        // SAFETY: the call takes only numbers, and nothing else owns the descriptor that it opens.
        unsafe {
            let open = || libc::timerfd_create(libc::CLOCK_MONOTONIC, flags);
            Ok(OwnedFd::from_raw_fd(checked(open)?))
        }
    }

    /// Has it expire once, after `delay`, whose seconds must fit 31 bits. Zero stops it.
    pub fn set_timer(timer: &OwnedFd, delay: Duration) -> io::Result<()> {
        // SAFETY: it holds only numbers. On some targets one is private, so no literal would do.
        let mut setting: libc::itimerspec = unsafe { std::mem::zeroed() };
        setting.it_value.tv_sec = delay.as_secs() as _;
        setting.it_value.tv_nsec = delay.subsec_nanos() as _;
        // SAFETY: the call reads the setting, and writes no old one through a null pointer.
        let set = || unsafe { libc::timerfd_settime(timer.as_raw_fd(), 0, &setting, null_mut()) };
        checked(set).map(drop)
    }
}
