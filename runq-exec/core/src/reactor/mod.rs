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
#[cfg(feature = "internals")]
mod shared;
mod source;
mod vectored;
mod waiters;
mod watch;

#[cfg(feature = "internals")]
pub use background::{Background, wake_background_waiters};
#[cfg(feature = "hyper")]
pub(crate) use current::refresh;
pub(crate) use current::{set_current, watch_signals};
pub(crate) use interest::Direction;
pub use interest::{Interest, Ready};
pub(crate) use lazy::LazyReactor;
pub(crate) use registration::Observer;
pub(crate) use source::Source;
pub(crate) use vectored::batch;
pub(crate) use waiters::{Waiter, Waiters};
#[cfg(feature = "internals")]
pub(crate) use {
    background::in_background,
    current::{is_current, is_shared},
    descriptor::Descriptor,
    registration::{Registration, Sighting},
    shared::SharedReactor,
};
