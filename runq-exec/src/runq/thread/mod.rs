//! The thread's own forest and running strip, and how wakes and new tasks reach them.

pub(crate) mod budget;
mod current;
mod inbox;
mod leaf;
pub(super) mod local;
#[cfg(feature = "sim")]
mod simulation;
#[cfg(feature = "tracing")]
mod span;
mod spawn;
#[cfg(not(feature = "tracing"))]
mod untraced;
pub(super) mod waker;

pub(crate) use current::{current_id, current_name, note_wait};
pub(crate) use inbox::Inbox;
pub(crate) use leaf::Leaf;
pub(super) use local::Local;
pub(crate) use local::{collect_mail, inbox, owns};
#[cfg(feature = "sim")]
pub(crate) use simulation::{
    find_above, is_strip_waker, mark_serials, observe_waker_clones, renew_waker, wake_slot,
};
#[cfg(feature = "tracing")]
pub(crate) use span::new_send_task;
pub(super) use spawn::add_task;
pub(crate) use spawn::{abort, spawn, spawn_from};
#[cfg(not(feature = "tracing"))]
pub(crate) use untraced::new_send_task;
