//! The one allocation of a spawned task: a header, then the future, which its result replaces.
//!
//! Every `unsafe` block in this module and below rests on these rules.
//!
//! 1. **References.** A `Task`, `Ended`, `Claim` or `TaskRef` owns one counted reference, and the
//!    cell lives until the last is given up. By then the stage and the waker field are empty, so
//!    any thread may free it.
//! 2. **The future.** While the `Task` exists, the stage holds the future, and only the `Task`
//!    touches it. It is dropped in place and never moved. A `Task` is not `Send`, except as a
//!    `SendTask` or a `Movable`, whose future and output are.
//! 3. **The result.** Ending the `Task` gives an `Ended`, and the stage holds the result. Setting
//!    `DONE` passes it to the `Claim` if there is one; otherwise the `Ended` drops it. A `Claim`
//!    is `Send` only if the output is.
//! 4. **The waker.** The field is the `Claim`'s while `WAKER` is clear. While it is set nobody
//!    touches the field, until `DONE` is set too: then it is the `Ended`'s. The `Claim` changes
//!    `WAKER` only while `DONE` is clear.
//! 5. **No unwinding.** The vtable's functions catch every panic of the user's code, so no rule is
//!    left half kept.
//! 6. **The current task.** `POLLING` names a cell only while that cell's `Task` is in a call
//!    further up this thread's stack, so its reference can be cloned.

#![allow(unsafe_code)]

mod cell;
mod claim;
mod header;
#[cfg(feature = "runtime")]
mod movable;
mod polling;
mod spare;
mod state;
mod unspawned;

pub(super) use cell::{TaskKind, new, new_send};
pub(crate) use claim::Claim;
pub(crate) use header::Failure;
pub use header::TaskRef;
#[cfg(feature = "runtime")]
pub use movable::{AfterPoll, Movable, Schedule};
pub(crate) use polling::SendTask;
#[cfg(feature = "runtime")]
pub use polling::acting_task_id;
pub use polling::observe_destructor_panics;
#[cfg(feature = "runtime")]
pub(super) use polling::without_current_task;
pub(super) use polling::{Ended, Polled, Task, current_task};
pub(crate) use spare::KeepCells;
pub(super) use spare::trim as trim_cells;
pub use unspawned::{Unspawned, is_large};
