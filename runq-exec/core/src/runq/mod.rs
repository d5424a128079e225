//! Strips, the queues that hold them, and the wakers that unblock them.
//!
//! Each thread has one `Forest` of queues over one table of slots, which serves all its executors
//! and bare queues. A `Runq` is an index into the forest, and a waker is an index into the table.
//!
//! Each module imports only from the rows above its own.
//!
//! | Module | Holds |
//! |---|---|
//! | `ids`, `progress` | The names of slots, queues and tasks; what a run reports |
//! | `strip`, `task` | The two kinds of work: a `Strip`, and the cell of a spawned task |
//! | `forest` | Slots, queues and turns, as plain data |
//! | `thread` | The thread's forest, wakers, the inbox, the budget and `spawn` |
//! | `run` | The run loop |
//! | `queue` | `Runq` |
//! | `main_slot`, `thread_slot` | The slots of a `block_on`'s future and of a simulated thread |

mod forest;
mod ids;
mod main_slot;
mod progress;
mod queue;
mod run;
#[warn(missing_docs, missing_debug_implementations)]
mod strip;
mod task;
mod thread;
#[cfg(feature = "runtime")]
mod thread_slot;

pub use forest::Turn;
pub use ids::Id;
pub use queue::{NotUnderstood, Reply, Runq, Stats, TaskState};
pub use run::StripFuture;
pub use strip::Strip;

pub use forest::WaitNote;
pub(crate) use forest::{Policy, QueueExecutor};
pub use ids::{Key, QueueId};
pub use main_slot::MainSlot;
pub use progress::{Outcome, Progress};
#[cfg(feature = "runtime")]
pub(crate) use queue::running_queue_below;
pub use queue::{QueueView, Runnable, StripView, trim_memory};
pub(crate) use queue::{defer_trimming, running_queue, set_running_queue};
pub(crate) use run::Probe;
pub use run::{Burst, MainFuture};
#[cfg(feature = "runtime")]
pub use task::acting_task_id;
pub use task::is_large;
pub use task::observe_destructor_panics;
pub(crate) use task::{Claim, Failure, KeepCells, SendTask};
pub use task::{TaskRef, Unspawned};
#[cfg(feature = "runtime")]
pub(crate) use thread::detached;
pub use thread::{Inbox, Leaf, Observed, collect_mail, inbox, is_strip_waker, observer};
pub use thread::{
    Observer, find_above, is_polling, mark_serials, place_of, renew_waker, set_observer, wake_slot,
    woken_strip,
};
pub(crate) use thread::{
    abort, budget, current_id, current_name, new_send_task, note_wait, observable_waker, owns,
    pin_forest, spawn, spawn_from, spawn_send,
};
#[cfg(feature = "runtime")]
pub use thread_slot::ThreadSlot;
#[cfg(feature = "runtime")]
pub use {
    task::{AfterPoll, Movable, Schedule},
    thread::{issue_id, poll_movable},
};
