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
//!
//! # The life of a task
//!
//! | From | To | When | Function |
//! |---|---|---|---|
//! | | Ready | `spawn` | `Forest::add_task` |
//! | | In transit | `Handle::spawn` on another thread | `Remote::send` |
//! | In transit | Ready | The executor looks outside its queues | `Core::adopt_remote_work` |
//! | In transit | Ended | The executor is dropped | `Task::drop` |
//! | Ready | Running | It reaches the front | `start_front` |
//! | Running | Ready | Pending, and woken during the poll | `Continuation::after_step` |
//! | Running | Blocked | Pending otherwise | `Continuation::after_step` |
//! | Blocked | Ready | A wake, or `abort` | `Forest::wake_quietly` |
//! | Running | Ended | It completes, panics or is found aborted | `Task::poll`, `finish` |
//! | Running | Ended | Pending, and killed during the poll | `suspend` |
//! | Ready, Blocked | Killed | `kill`, or the executor is dropped | `Forest::mark_killed` |
//! | Killed | Ended | Every killed strip has been taken out; for a group, after the caller's poll | `drop_killed` |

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

// `lib.rs` and `seam` say which of these are for users.
pub use forest::{Turn, WaitNote};
pub use ids::{Id, Key, QueueId};
pub use main_slot::MainSlot;
pub use progress::{Outcome, Progress};
pub use queue::{
    NotUnderstood, QueueView, Reply, Runnable, Runq, Stats, StripView, TaskState, trim_memory,
};
pub use run::{Burst, MainFuture, StripFuture};
pub use strip::Strip;
pub use task::{TaskRef, Unspawned, is_large, observe_destructor_panics};
pub use thread::simulation::*;
pub use thread::{Inbox, Leaf, Observed, collect_mail, inbox, is_strip_waker, observer};
#[cfg(feature = "runtime")]
pub use {
    task::{AfterPoll, Movable, Schedule, acting_task_id},
    thread::{issue_id, poll_movable},
    thread_slot::ThreadSlot,
};

pub(crate) use forest::{Policy, QueueExecutor};
pub(crate) use queue::{defer_trimming, running_queue, set_running_queue};
pub(crate) use run::Probe;
pub(crate) use task::{Claim, Failure, KeepCells, SendTask};
pub(crate) use thread::{
    abort, budget, current_id, current_name, new_send_task, note_wait, observable_waker, owns,
    pin_forest, spawn, spawn_send,
};
#[cfg(feature = "runtime")]
pub(crate) use {queue::running_queue_below, thread::detached};
