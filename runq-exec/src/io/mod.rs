//! Async I/O on any file descriptor, such as a pipe. Unix only.

mod async_fd;

pub use async_fd::Async;
