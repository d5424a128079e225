//! Spawned tasks: their handles, and yielding.

mod error;
mod join_handle;
mod yielding;

pub use crate::runq::Id;
pub use error::JoinError;
pub use join_handle::JoinHandle;
pub use yielding::{YieldNow, yield_now};
