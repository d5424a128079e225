//! The descriptor through which a foreign event loop learns that the executor has work.

use std::io;
use std::os::fd::BorrowedFd;

use super::Executor;
use super::core::Core;

impl Executor {
    /// A descriptor that becomes readable when there is work, for a foreign event loop to wait on.
    /// When it does, call [`tick`](Self::tick); never read from it. It is the same each time.
    ///
    /// Work is a ready strip, an I/O event, a wake or spawn from any thread, or a due timer. On
    /// systems other than Linux, the real clock's timers do not make it readable: limit the wait
    /// by [`next_deadline`](Self::next_deadline). A task in [`next_tick`](crate::next_tick) is
    /// not work. The descriptor stays readable after a tick that leaves strips ready, so wait on it
    /// level-triggered, or tick until [`has_ready`](crate::Tick::has_ready) is false.
    ///
    /// # Errors
    /// If the OS poller cannot be created.
    pub fn work_fd(&self) -> io::Result<BorrowedFd<'_>> {
        let fd = self.core.reactor.get_or_create()?.as_fd();
        if self.core.after_run.replace(Some(arm)).is_none() {
            arm(&self.core);
        }
        Ok(fd)
    }
}

/// Makes whatever would end the executor's own sleep make the descriptor readable instead.
fn arm(core: &Core) {
    let Some(reactor) = core.reactor.get() else {
        return;
    };
    core.root.watch(reactor.rouser());
    core.timers.watch_clock(reactor.rouser());
    reactor.arm(core.timers.max_sleep());
    if core.has_remote_work() {
        reactor.rouser().wake_by_ref();
    }
}
