//! What the crate that stands in for tokio needs of sockets, descriptors and signals.

pub use crate::net::internal::*;
pub use crate::reactor::{Background, wake_background_waiters};
pub use crate::signal::listener::Listener as SignalListener;
pub use crate::signal::watcher::Watcher as SignalWatcher;
