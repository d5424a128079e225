//! Strips, the queues that hold them, and the wakers that unblock them.
//!
//! Each thread has one `Forest` of queues over one table of slots, which serves all its executors
//! and bare queues. A `Runq` is an index into the forest, and a waker is an index into the table.
//!
//! | To read about | Open |
//! |---|---|
//! | What users hold | `strip`, `queue`, `control` |
//! | The data | `slots`, `key_map`, `node`, `forest`, `tree`, `turn`, all owned by `local` |
//! | The run loop | `run`, with `cursor` for turns, and `guest` and `steps` for bare strips |
//! | A spawned task | `cell`, `span`, `budget`, `kill` |
//! | A wake | `word`, `waker`, `local`, `inbox` |
//! | What upper layers ask for | `hosting` (executors), `steering` (groups), `choosing` (simulations) |
//! | Looking without running | `current`, `inspect`, `survey`, `wait` |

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
mod key_map;
mod kill;
mod local;
mod node;
mod order;
mod queue;
mod run;
mod slots;
#[cfg(feature = "tracing")]
mod span;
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

#[cfg(not(feature = "tracing"))]
pub(crate) use cell::new_send as new_send_task;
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
#[cfg(feature = "tracing")]
pub(crate) use span::new_send_task;
pub(crate) use survey::StripView;
pub(crate) use wait::{WaitNote, note_wait};
pub(crate) use word::Key;
