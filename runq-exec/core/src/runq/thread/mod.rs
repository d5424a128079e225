//! The thread's own forest and running strip, and how wakes and new tasks reach them.

pub(crate) mod budget;
mod current;
mod inbox;
mod leaf;
pub(super) mod local;
#[cfg(feature = "internals")]
mod movable;
#[cfg(feature = "internals")]
pub(crate) mod moving;
mod observed;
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
pub(crate) use local::{collect_mail, inbox, observer, owns};
#[cfg(feature = "internals")]
pub(crate) use movable::new_movable;
#[cfg(feature = "internals")]
pub use movable::{issue_id, poll_movable};
pub(crate) use observed::Observed;
#[cfg(feature = "sim")]
pub(crate) use observed::Observer;
#[cfg(feature = "sim")]
pub(crate) use simulation::{
    find_above, is_polling, mark_serials, place_of, renew_waker, set_observer, wake_slot,
    woken_strip,
};
#[cfg(feature = "tracing")]
pub(crate) use span::new_send_task;
pub(super) use spawn::add_task;
pub(crate) use spawn::{abort, spawn, spawn_from, spawn_send};
#[cfg(not(feature = "tracing"))]
pub(crate) use untraced::new_send_task;
pub(crate) use waker::{is_strip_waker, observable_waker};
