//! Learning that a process has ended, with no signal handler.

use std::os::fd::OwnedFd;
use std::process::Child;
use std::{io, thread};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitId, WaitIdOptions, WaitOptions, waitid, waitpid};

/// A descriptor that becomes readable when `child` ends. The child must not have been reaped.
pub(super) fn descriptor(child: &Child) -> io::Result<OwnedFd> {
    let pid = Pid::from_child(child);
    #[cfg(target_os = "linux")]
    if let Ok(fd) = rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::empty()) {
        return Ok(fd);
    }
    let (reader, writer) = io::pipe()?;
    watch(move || {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        let _already_reaped = retry_on_intr(|| waitid(WaitId::Pid(pid), options));
        drop(writer);
    })?;
    Ok(reader.into())
}

/// Reaps `child` when it ends, so that it leaves no zombie.
pub(super) fn reap_later(child: &Child) {
    let pid = Pid::from_child(child);
    let _no_thread = watch(move || {
        let _already_reaped = retry_on_intr(|| waitpid(Some(pid), WaitOptions::empty()));
    });
}

/// Not on the blocking pool, which children that live long would fill.
fn watch(wait: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let builder = thread::Builder::new().name("runq-child".into());
    builder.stack_size(64 << 10).spawn(wait).map(drop)
}
