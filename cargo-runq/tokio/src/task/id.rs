//! The id of a task.

use std::fmt;

use runq_exec_core::seam::runtime as seam;

#[derive(Clone, Copy, Debug, Hash, Eq, PartialEq, PartialOrd, Ord)]
pub struct Id(u64);

impl Id {
    pub(super) fn of(id: runq_exec_core::task::Id) -> Self {
        Self(seam::id_number(id))
    }
}

#[track_caller]
pub fn id() -> Id {
    try_id().expect("Can't get a task id when not inside a task")
}

#[track_caller]
pub fn try_id() -> Option<Id> {
    seam::acting_task_id().map(Id::of)
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
