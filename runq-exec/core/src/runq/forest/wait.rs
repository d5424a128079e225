//! What a blocked strip waits on, as far as our own futures have said.

use std::panic::Location;

use crate::runq::ids::Id;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum WaitNote {
    /// A tag wait made at this place.
    Tag(&'static Location<'static>),
    Task(Id),
    /// The next to end of this many tasks in a `JoinSet`.
    JoinSet(usize),
    /// A group's `join`, called at this place.
    Group(&'static Location<'static>),
    /// A descriptor becoming readable, or writable.
    Io {
        descriptor: i32,
        writing: bool,
    },
    /// The same for a simulated socket, which has no descriptor.
    SimulatedSocket {
        writing: bool,
    },
    /// A timer with this deadline, on its executor's clock.
    Timer(std::time::Instant),
}

const _: () = assert!(size_of::<Option<WaitNote>>() <= 16);

/// The first notes of a poll: enough for an operation and its timeout.
pub(crate) type Waits = [Option<WaitNote>; 2];
