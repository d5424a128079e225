//! Ways to spawn that need the executor and groups. `task` re-exports them.

mod builder;
mod dense_slab;
mod join_set;

pub use builder::Builder;
pub use join_set::JoinSet;
#[cfg(feature = "runtime")]
pub use join_set::result_of;
