//! The deterministic simulation of [runq-exec](https://docs.rs/runq-exec), which is the crate to
//! depend on.
//!
//! It makes the runs that the search plans: a `Plan` goes in, the test runs on the library's
//! executor with its choices, clock and network supplied from here, and a `Record` comes out.

#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations)]

mod advance;
#[cfg(feature = "check")]
#[doc(hidden)]
pub mod attribute;
mod boot;
#[cfg(feature = "check")]
mod builder;
mod controls;
// The harness of `cargo runq` builds the simulation of a whole process from these two.
#[doc(hidden)]
#[allow(missing_debug_implementations)]
pub mod run;
#[cfg(feature = "check")]
mod stepper;
#[doc(hidden)]
#[allow(missing_debug_implementations)]
pub mod world;

pub use advance::{Advance, advance, settle};
pub use boot::{Boot, power_cuts, power_cuts_with};
#[cfg(feature = "check")]
pub use builder::Sim;
pub use controls::{
    Cancellable, cancellable, choose, is_active, is_final_replay, note, random, random_range,
};
pub use runq_exec_search::model::{Ending, FailureKind};
#[cfg(feature = "check")]
pub use runq_exec_search::{Failure, Summary};
#[cfg(feature = "check")]
pub use stepper::{Step, Stepper};
pub use world::Durability;
#[cfg(all(feature = "net", unix))]
pub use world::{Faults, Host, host, partition, repair, set_faults};
