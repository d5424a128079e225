//! tokio's own I/O traits and helpers, and the parts of `tokio::io` that need a runtime.

#[cfg(feature = "net")]
pub(crate) mod bound;
#[cfg(any(feature = "net", feature = "process"))]
pub(crate) mod reactor;
#[cfg(any(feature = "fs", feature = "io-std", feature = "process"))]
mod read_into;
#[cfg(feature = "net")]
pub(crate) mod readiness;
#[cfg(feature = "io-std")]
mod stdio;
#[cfg(feature = "net")]
pub mod unix;

pub use base::io::*;
#[cfg(any(feature = "fs", feature = "io-std", feature = "process"))]
pub(crate) use read_into::read_into;
#[cfg(feature = "io-std")]
pub use stdio::{Stderr, Stdin, Stdout, stderr, stdin, stdout};
