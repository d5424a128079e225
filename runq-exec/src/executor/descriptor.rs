//! The descriptor through which a foreign event loop learns that the executor has work.

use std::io;
use std::os::fd::BorrowedFd;

use super::{Core, Executor};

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
        let fd = self.core.driver.reactor.get_or_create()?.as_fd();
        if self
            .core
            .after_run
            .replace(Some(Core::arm_descriptor))
            .is_none()
        {
            self.core.arm_descriptor();
        }
        Ok(fd)
    }
}

impl Core {
    /// Makes whatever would end the executor's own sleep make the descriptor readable instead.
    fn arm_descriptor(&self) {
        let Some(reactor) = self.driver.reactor.get() else {
            return;
        };
        self.root.watch(reactor.rouser());
        self.driver.timers.watch_clock(reactor.rouser());
        reactor.arm(self.driver.timers.max_sleep());
        if self.has_remote_work() {
            reactor.rouser().wake_by_ref();
        }
    }
}
