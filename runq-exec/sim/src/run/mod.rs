//! One run of a test: a plan goes in, and a record comes out.

mod frames;
mod journal;
mod occupants;
mod panics;
mod places;
#[cfg(all(unix, feature = "internals", feature = "net"))]
mod process;
mod recorder;
mod roster;
mod simulation;
mod spin;
mod start;
pub(super) mod tokens;
mod trace;
mod watchdog;

pub(super) use journal::{Journal, announce};
#[cfg(all(unix, feature = "internals", feature = "net"))]
pub use process::{Baton, Operation, Process, Supervisor, ThreadNumber};
pub(super) use simulation::Simulation;
pub(super) use start::{Test, block_on_test, run};
pub(super) use watchdog::Watchdog;
