//! tokio's own I/O traits and helpers, and the parts of `tokio::io` that need a runtime.

pub use base::io::*;
