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
mod strip;
mod task;
mod thread;
#[cfg(feature = "internals")]
mod thread_slot;

pub use forest::Turn;
pub use ids::Id;
pub use queue::{NotUnderstood, Reply, Runq, Stats, TaskState};
pub use run::StripFuture;
pub use strip::Strip;

pub(crate) use forest::{Policy, QueueExecutor, WaitNote};
pub(crate) use ids::{Key, QueueId};
pub(crate) use main_slot::MainSlot;
pub(crate) use progress::{Outcome, Progress};
pub(crate) use queue::{StripView, defer_trimming, running_queue, set_running_queue, trim_memory};
pub(crate) use run::{Burst, MainFuture, Probe};
pub use task::is_large;
#[cfg(feature = "sim")]
pub(crate) use task::observe_destructor_panics;
pub(crate) use task::{Claim, Failure, KeepCells, SendTask, TaskRef, Unspawned};
pub(crate) use thread::{
    Inbox, Leaf, Observed, abort, budget, collect_mail, current_id, current_name, inbox,
    is_strip_waker, new_send_task, note_wait, observable_waker, observer, owns, spawn, spawn_from,
    spawn_send,
};
#[cfg(feature = "sim")]
pub(crate) use thread::{
    Observer, find_above, is_polling, mark_serials, place_of, renew_waker, set_observer, wake_slot,
    woken_strip,
};
#[cfg(feature = "internals")]
pub(crate) use {
    queue::running_queue_below, task::acting_task_id, thread::moving, thread::new_movable,
    thread_slot::ThreadSlot,
};
#[cfg(feature = "internals")]
pub use {
    task::{AfterPoll, Movable, Schedule},
    thread::{issue_id, poll_movable},
};
