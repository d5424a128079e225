//! The search of [runq-exec](https://docs.rs/runq-exec), which is the crate to depend on.
//!
//! It plans the runs of a test, and shrinks, explains and replays one that fails. It knows no
//! executor. A run is a function from a [`Plan`](model::Plan) to a [`Record`](model::Record), both
//! of which are plain data, so it may be made in this process or in another. Whoever makes it asks
//! the plan's [`Strategy`](strategy::Strategy) at each choice.

#![forbid(unsafe_code)]

mod announce;
mod bytes;
mod format_one;
pub mod model;
#[cfg(feature = "check")]
pub mod report;
pub mod rng;
#[cfg(feature = "check")]
pub mod search;
pub mod strategies;
pub mod strategy;
pub mod token;
#[cfg(feature = "check")]
pub mod variables;
#[cfg(feature = "wire")]
pub mod wire;

pub use announce::announce;
#[cfg(feature = "check")]
pub use report::Failure;
#[cfg(feature = "check")]
pub use search::Summary;
