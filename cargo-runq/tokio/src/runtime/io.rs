//! What a socket, a child process or a signal needs of its runtime.

use std::io;
use std::sync::atomic::Ordering::Relaxed;

use super::SHUTTING_DOWN;
use super::handle::Handle;

/// The runtime on which an I/O object was made.
#[derive(Clone, Debug)]
pub(crate) struct IoHandle(Handle);

/// Panics as tokio does, outside a runtime or on one without I/O.
#[track_caller]
pub(crate) fn require_io() -> IoHandle {
    let handle = Handle::current();
    assert!(
        handle.runtime().is_none_or(|it| it.options.has_io),
        "A Tokio 1.x context was found, but IO is disabled. Call `enable_io` on the runtime \
         builder to enable IO."
    );
    IoHandle(handle)
}

impl IoHandle {
    /// `None` on an executor of runq-exec's own.
    #[cfg(feature = "net")]
    #[inline]
    pub fn id(&self) -> Option<super::id::Id> {
        self.0.runtime().map(|it| it.id)
    }

    #[cfg(any(feature = "net", feature = "process"))]
    #[inline]
    pub fn driver(&self) -> Option<&super::workers::Driver> {
        self.0.runtime()?.driver()
    }

    /// Fails once the runtime has shut down.
    #[inline]
    pub fn check(&self) -> io::Result<()> {
        match self
            .0
            .runtime()
            .is_some_and(|it| it.has_stopped.load(Relaxed))
        {
            true => Err(io::Error::other(SHUTTING_DOWN)),
            false => Ok(()),
        }
    }
}
