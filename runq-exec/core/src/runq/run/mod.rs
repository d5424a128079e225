//! Running strips, and dropping them: all that calls a user's code.
//!
//! `burst` is the loop. It polls tasks itself, and leaves other strips to `bare`. A sequence or
//! subtask is a queue inside a strip, so `nested` steps one by running a burst in turn.

mod bare;
mod burst;
mod kill;
mod nested;
mod queue_ref;
mod request;

pub(super) use burst::run;
pub(super) use kill::drop_killed;
pub use nested::StripFuture;
pub(super) use queue_ref::QueueRef;
pub(crate) use request::Probe;
pub use request::{Burst, MainFuture};
