//! Strips, the queues that hold them, and the wakers that unblock them.
//!
//! Each thread has one `Forest` of queues over one table of slots, which serves all its executors
//! and bare queues. A `Runq` is an index into the forest, and a waker is an index into the table.

pub(crate) mod budget;
pub(crate) mod cell;
#[cfg(feature = "sim")]
pub(crate) mod choosing;
mod control;
mod current;
mod cursor;
mod forest;
mod guest;
mod hosting;
mod inbox;
mod inspect;
mod kill;
mod local;
mod node;
mod queue;
mod run;
mod slots;
#[cfg(feature = "tracing")]
pub(crate) mod span;
mod steering;
mod steps;
mod strip;
mod survey;
mod tree;
mod turn;
mod wait;
mod waker;
mod word;

pub use control::{NotUnderstood, Reply};
pub use queue::Runq;
pub use steps::StripFuture;
pub use strip::Strip;
pub use survey::{Stats, TaskState};
pub use turn::Turn;
pub use word::Id;

pub(crate) use current::{current_id, current_name};
pub(crate) use forest::QueueId;
pub(crate) use guest::MainSlot;
pub(crate) use hosting::{serving, set_serving, spawn};
pub(crate) use inbox::Inbox;
pub(crate) use inspect::Leaf;
pub(crate) use local::{collect_mail, inbox, owns};
pub(crate) use node::Policy;
pub(crate) use queue::Host;
pub(crate) use run::{Burst, MainFuture, Outcome, Probe, Progress};
pub(crate) use survey::StripView;
pub(crate) use wait::{WaitNote, note_wait};
pub(crate) use word::Key;
