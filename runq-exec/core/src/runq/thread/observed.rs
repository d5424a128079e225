//! What a thread tells a simulation's final replay.

use std::panic::Location;

use crate::runq::ids::Word;

#[derive(Clone, Copy)]
pub enum Observed {
    WakerCloned,
    /// This thread is about to wake a strip that is not running.
    Wake(Word),
    /// Another thread's wake has arrived.
    PostedWake(Word),
    /// The `select!` at this place drops branches that it has polled, one bit each.
    BranchesDropped(&'static Location<'static>, u64),
    /// A timeout gives up on its future.
    TimedOut,
}
