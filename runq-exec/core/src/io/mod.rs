//! Async I/O on any file descriptor, such as a pipe, and the standard streams. Unix only.

mod async_fd;
mod job;
mod stdio;
pub(crate) mod threaded;

pub use crate::reactor::{Interest, Ready};
pub use async_fd::{Async, pipe};
pub(crate) use job::unblock;
pub use stdio::{Stderr, Stdin, Stdout, stderr, stdin, stdout};
