//! What a task can ask about itself.

use std::sync::Arc;

use crate::runq::{self, Id};

/// The id of the task that is being polled or dropped.
///
/// The future of a `block_on` has one too, while it is polled. A child of a
/// [`scope`](crate::scope()) is part of its parent's task.
///
/// ```
/// runq_exec::block_on(async {
///     let task = runq_exec::spawn(async { runq_exec::task::id() });
///     assert_eq!(task.id(), task.await.unwrap());
/// });
/// ```
///
/// # Panics
/// Outside a task.
#[track_caller]
pub fn id() -> Id {
    try_id().expect("`task::id` was called outside a task; `task::try_id` gives `None` there")
}

/// Like [`id`], but `None` outside a task.
pub fn try_id() -> Option<Id> {
    runq::current_id()
}

/// The name that a [`Builder`](super::Builder) gave to the task that is being polled or dropped.
pub fn name() -> Option<Arc<str>> {
    runq::current_name()
}
