//! Spawned tasks: their handles, ids and names, sets of them, and yielding.

mod abort_handle;
mod budget;
mod current;
mod error;
mod join_handle;
mod key_queue;
pub(crate) mod woken;
mod yielding;

pub use crate::blocking::spawn_blocking;
pub use crate::executor::spawn;
pub use crate::runq::Id;
pub use crate::scope::{Scope, ScopedJoinHandle};
pub use crate::spawning::{Builder, JoinSet};
pub use abort_handle::AbortHandle;
pub use budget::consume_budget;
pub use current::{id, name, try_id};
pub use error::JoinError;
pub use join_handle::JoinHandle;
pub use yielding::{YieldNow, yield_now};
