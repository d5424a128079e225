//! The OS poller, which runs on its executor's thread, and the sources that wait on it.
//!
//! A [`Source`] tries its operation first, and binds to the current executor's reactor only when it
//! has to wait. Events are edge-triggered, so a source remembers them in its `Readiness` until an
//! operation would block.
//!
//! A source's lock is taken before a registry's. No waker is cloned, woken or dropped under either.

#[cfg_attr(target_os = "linux", path = "alarm/timerfd.rs")]
#[cfg_attr(not(target_os = "linux"), path = "alarm/coarse.rs")]
mod alarm;
mod background;
mod binding;
mod current;
mod descriptor;
mod interest;
mod lazy;
mod poller;
mod readiness;
mod registration;
mod registry;
#[cfg(feature = "runtime")]
mod shared;
mod source;
mod vectored;
mod waiters;
mod watch;

#[cfg(feature = "runtime")]
pub use background::in_background;
#[cfg(feature = "runtime")]
pub use background::{Background, wake_background_waiters};
#[cfg(feature = "runtime")]
pub use current::is_current;
#[cfg(feature = "runtime")]
pub(crate) use current::is_shared;
pub use current::refresh;
pub use current::set_current;
pub(crate) use current::watch_signals;
#[cfg(feature = "runtime")]
pub(crate) use descriptor::Descriptor;
pub use interest::Direction;
pub use interest::{Interest, Ready};
pub use lazy::LazyReactor;
pub(crate) use registration::Observer;
#[cfg(feature = "runtime")]
pub(crate) use registration::{ReadyEvent, Registration};
#[cfg(feature = "runtime")]
pub use shared::SharedReactor;
pub(crate) use source::Source;
pub(crate) use vectored::batch;
pub use waiters::{Waiter, Waiters};
