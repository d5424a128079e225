//! Blocking I/O calls as futures.

use std::future::poll_fn;
use std::io;

use crate::blocking::job;

/// Starts `call` on the blocking pool. It runs to its end even if the future is dropped.
pub(crate) fn unblock<T: Send + 'static>(
    call: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> impl Future<Output = io::Result<T>> + Send + Sync + Unpin {
    let mut job = job::submit(call).must_run();
    poll_fn(move |cx| job.try_poll(cx)?)
}
