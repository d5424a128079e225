//! The thread's own forest and running strip, and how wakes and new tasks reach them.

pub(crate) mod budget;
mod current;
#[cfg(feature = "runtime")]
pub(crate) mod detached;
mod inbox;
mod leaf;
pub(super) mod local;
#[cfg(feature = "runtime")]
mod movable;
mod observed;
pub(super) mod simulation;
#[cfg(feature = "tracing")]
mod span;
mod spawn;
#[cfg(not(feature = "tracing"))]
mod untraced;
pub(super) mod waker;

pub(crate) use current::{current_id, current_name, note_wait};
pub use inbox::Inbox;
pub use leaf::Leaf;
pub(super) use local::Local;
pub use local::{collect_mail, inbox, observer};
pub(crate) use local::{owns, pin_forest};
#[cfg(feature = "runtime")]
pub use movable::{issue_id, poll_movable};
pub use observed::Observed;
#[cfg(feature = "tracing")]
pub(crate) use span::new_send_task;
pub(super) use spawn::add_task;
pub(crate) use spawn::{abort, spawn, spawn_send};
#[cfg(not(feature = "tracing"))]
pub(crate) use untraced::new_send_task;
pub use waker::is_strip_waker;
pub(crate) use waker::observable_waker;
