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
#[cfg(feature = "runtime")]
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

pub use current::refresh;
pub(crate) use current::{is_cut_off, prepare, set_current, watch_signals};
pub use interest::{Direction, Interest, Ready};
pub use lazy::LazyReactor;
pub use registration::Observer;
pub(crate) use source::Source;
pub(crate) use vectored::batch;
pub use waiters::{Waiter, Waiters};
#[cfg(feature = "runtime")]
pub use {
    background::{Background, in_background, simulate_reactor, wake_background_waiters},
    current::{is_current, is_shared},
    descriptor::Descriptor,
    registration::{ReadyEvent, Registration},
    shared::SharedReactor,
};
