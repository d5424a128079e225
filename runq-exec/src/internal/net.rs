//! What the crate that stands in for tokio needs of sockets and descriptors.

pub use crate::net::internal::*;
pub use crate::reactor::{Background, wake_background_waiters};
