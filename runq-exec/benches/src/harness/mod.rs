//! Measures rows and reports them. Nothing here knows a particular workload.

mod allocator;
pub mod chart;
mod meter;
mod outcome;
pub mod report;
pub mod rounds;
mod row;
mod table;

pub use meter::{Meter, Window};
pub use outcome::{Figure, Outcome};
pub use row::{Better, Entry, FLOOR, OURS, Row, Sample, Section, WITHOUT};
pub use table::Table;
