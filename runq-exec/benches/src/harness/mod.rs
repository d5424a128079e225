//! Measures rows and reports them. Nothing here knows a particular workload.

mod allocator;
pub mod chart;
mod meter;
mod outcome;
pub mod report;
pub mod rounds;
mod row;

pub use meter::{Meter, Window};
pub use outcome::{Figure, Outcome};
pub use row::{Better, Entry, FLOOR, OURS, Row, Section, WITHOUT};
