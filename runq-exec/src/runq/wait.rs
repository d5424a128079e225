//! What a blocked strip waits on, as far as our own futures have said.

use std::panic::Location;

use super::local;
use super::slots::{Marks, State};
use super::word::Id;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum WaitNote {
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

/// Records that the running strip, if there is one, is about to wait on `note`.
#[inline]
pub(crate) fn note_wait(note: WaitNote) {
    local::with(|local| {
        let key = local.running.get().key();
        let forest = &mut *local.forest.borrow_mut();
        let running = forest
            .slots
            .get_mut(key)
            .filter(|slot| slot.state == State::Running);
        let Some(slot) = running else { return };
        if forest.waits.len() <= key as usize {
            forest.waits.resize(key as usize + 1, [None; 2]);
        }
        let waits = &mut forest.waits[key as usize];
        if slot.marks.any_of(Marks::NOTED) {
            // A future that is polled twice must not crowd out the next.
            if waits[0] != Some(note) {
                waits[1].get_or_insert(note);
            }
        } else {
            slot.marks = slot.marks | Marks::NOTED;
            *waits = [Some(note), None];
        }
    });
}
