//! `Runq` and all its methods: those for users, and those for each layer above.

#[warn(missing_docs, missing_debug_implementations)]
mod control;
mod group;
#[warn(missing_docs, missing_debug_implementations)]
mod public;
mod root;
mod round;
mod runnable;
mod survey;

pub use control::{NotUnderstood, Reply};
pub use public::Runq;
#[cfg(feature = "runtime")]
pub(crate) use root::running_queue_below;
pub use root::trim_memory;
pub(crate) use root::{defer_trimming, running_queue, set_running_queue};
pub use runnable::Runnable;
pub use survey::{QueueView, StripView};
pub use survey::{Stats, TaskState};
