//! What a running executor is doing: dumps, counters and slow polls.
//!
//! [`Executor::dump`](crate::Executor::dump), [`dump`](crate::dump()) and
//! [`Handle::dump`](crate::Handle::dump) give a [`Dump`] of the groups and tasks.
//! [`Group::stats`](crate::Group::stats) gives [`Stats`].
//! [`on_slow_poll`](crate::ExecutorBuilder::on_slow_poll) reports each [`SlowPoll`].

mod dump;
mod meter;
mod request;
mod task;
mod text;

pub use dump::{Dump, GroupInfo};
pub use meter::SlowPoll;
pub use task::{TaskInfo, TaskKind, WaitingOn};

pub use crate::runq::{Stats, TaskState};
pub(crate) use meter::Meter;
pub(crate) use request::{DumpRequest, request_dump};
