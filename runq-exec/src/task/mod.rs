//! Spawned tasks: their handles, and yielding.

mod budget;
mod error;
mod join_handle;
mod yielding;

pub use crate::blocking::spawn_blocking;
pub use crate::runq::Id;
pub use budget::consume_budget;
pub use error::JoinError;
pub use join_handle::JoinHandle;
pub use yielding::{YieldNow, yield_now};
