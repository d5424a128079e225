//! `Runq` and all its methods: those for users, and those for each layer above.

mod control;
mod group;
mod public;
mod root;
mod round;
#[cfg(feature = "sim")]
mod runnable;
mod survey;

pub use control::{NotUnderstood, Reply};
pub use public::Runq;
#[cfg(feature = "internals")]
pub(crate) use root::running_queue_below;
pub(crate) use root::{defer_trimming, running_queue, set_running_queue, trim_memory};
pub(crate) use survey::StripView;
pub use survey::{Stats, TaskState};
