//! Where a search gets its next schedule.

use crate::model::{Method, Record};

pub trait Source {
    /// The next run's method, and its seed for `sim::random`.
    fn next(&mut self) -> Option<(Method, u64)>;

    /// Sees the record of the latest run.
    fn learn(&mut self, record: &Record);

    /// The number of its next run, which is more than zero if a search goes on from a pause.
    fn first_number(&self) -> usize {
        0
    }

    /// Whether it has given every schedule that there is.
    fn is_complete(&self) -> bool {
        false
    }
}
