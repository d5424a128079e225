//! Who holds each lock, which only the final replay follows.
//!
//! tokio's locks say what they do. Those of std and parking_lot are told by the functions that make
//! their atomic operations. What is not known for sure is forgotten, so that a report may say
//! nothing of a lock, but never names a task that has released it.
//!
//! The known gaps are a build without instrumented atomics, a blocking lock in a crate whose
//! functions are inlined with no line tables, and any blocking lock in a very long run.

mod blocking;
mod calls;
mod holds;
mod semaphores;
mod stacks;

use self::blocking::Log;
use self::semaphores::Semaphores;
use self::stacks::Stacks;

#[derive(Default)]
pub(super) struct Ledger {
    pub stacks: Stacks,
    pub log: Log,
    pub semaphores: Semaphores,
}
