//! The deterministic scheduler: finds, shrinks, explains and replays concurrency bugs.
//!
//! A simulation is the production executor, with its choices and its clock supplied by the test.
//! The code under test is the code that you ship.
//!
//! ```
//! use std::{cell::Cell, rc::Rc};
//! use runq_exec::sim::{FailureKind, Sim};
//! use runq_exec::{spawn, yield_now};
//!
//! let test = || async {
//!     let greeting = Rc::new(Cell::new(None));
//!     let writer = greeting.clone();
//!     spawn(async move { writer.set(Some("hello")) });
//!     // Works in production's order, but nothing promises that one yield is enough.
//!     yield_now().await;
//!     assert_eq!(greeting.get(), Some("hello"));
//! };
//! let failure = Sim::new().schedules(100).check(test).unwrap_err();
//! assert_eq!((failure.kind(), failure.deviations()), (FailureKind::Panic, 1));
//! assert!(Sim::new().replay(failure.token()).check(test).is_err());
//! ```
//!
//! Tasks interleave only where a poll returns. Races between threads are for
//! [loom](https://docs.rs/loom).

#[cfg(feature = "macros")]
pub(crate) mod attribute;
mod builder;
mod controls;
#[cfg(feature = "macros")]
mod environment;
mod model;
mod report;
mod run;
mod search;
mod stepper;
mod strategy;
mod world;

pub use builder::Sim;
pub use controls::{
    Cancellable, cancellable, choose, is_active, is_final_replay, note, random, random_range,
};
pub use model::{Ending, FailureKind};
#[doc(hidden)]
pub use model::{Plan, Record};
pub use report::Failure;
pub use search::Summary;
pub use stepper::{Step, Stepper};
#[cfg(all(feature = "net", unix))]
pub use world::{Faults, Host, host, partition, repair, set_faults};

/// What `cargo runq test` is made of.
#[cfg(feature = "internals")]
pub(crate) mod internal {
    pub use super::model::Death;
    #[cfg(all(unix, feature = "net"))]
    pub use super::run::{Baton, Operation, Process, Supervisor, ThreadNumber};
    pub use super::search::processes::{
        Finding, Purpose, Ran, Request, Runs, Searched, is_token_of, search,
    };
}
