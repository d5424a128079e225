//! The id of a task.

use std::fmt;

use runq_exec::__internal as internal;

#[derive(Clone, Copy, Debug, Hash, Eq, PartialEq, PartialOrd, Ord)]
pub struct Id(u64);

impl Id {
    pub(super) fn of(id: runq_exec::task::Id) -> Self {
        Self(internal::id_number(id))
    }
}

#[track_caller]
pub fn id() -> Id {
    try_id().expect("Can't get a task id when not inside a task")
}

#[track_caller]
pub fn try_id() -> Option<Id> {
    internal::task_id().map(Id::of)
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
