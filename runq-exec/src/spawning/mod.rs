//! Ways to spawn that need the executor and groups. `task` re-exports them.

mod builder;

pub use builder::Builder;
