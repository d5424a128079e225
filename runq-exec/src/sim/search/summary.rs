//! What a check that passed has covered.

use std::fmt;

use crate::sim::model::Record;

/// What a check that passed has covered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary {
    schedules: usize,
    choice_points: usize,
    is_complete: bool,
    heard_outside_world: bool,
}

impl Summary {
    pub(super) const NONE: Self = Self {
        schedules: 0,
        choice_points: 0,
        is_complete: false,
        heard_outside_world: false,
    };

    /// The schedules that ran.
    pub fn schedules(&self) -> usize {
        self.schedules
    }

    /// Whether an exhaustive search ran every schedule. It cannot have, if the test drew from
    /// [`random`](crate::sim::random) or was woken from outside the simulation.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// The points, in all the runs together, at which there was more than one way on. With none,
    /// the search explored nothing: other crates' combinators make their own choices.
    pub fn choice_points(&self) -> usize {
        self.choice_points
    }

    /// False if another thread or a real descriptor woke a task, at a time that no seed controls.
    pub fn is_repeatable(&self) -> bool {
        !self.heard_outside_world
    }

    /// Says that an exhaustive search has run every schedule that it knows of.
    pub(super) fn mark_complete(&mut self) {
        self.is_complete = !self.heard_outside_world;
    }

    pub(super) fn count(&mut self, record: &Record) {
        self.schedules += 1;
        self.choice_points += record.choice_points;
        self.heard_outside_world |= record.heard_outside_world;
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.schedules == 1 { "" } else { "s" };
        write!(f, "{} schedule{plural} passed", self.schedules)?;
        if self.choice_points == 0 {
            f.write_str(
                ", but the search met no choice: no two tasks were ever ready together, and other \
                 crates' combinators are not explored",
            )?;
        } else if self.is_complete {
            f.write_str(", and there are no others")?;
        }
        if self.heard_outside_world {
            f.write_str("; not repeatable, as another thread or a real descriptor woke a task")?;
        }
        Ok(())
    }
}
