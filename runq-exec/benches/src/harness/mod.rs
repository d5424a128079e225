//! Measures rows and reports them. Nothing here knows a particular workload.

mod allocator;
pub mod chart;
mod meter;
pub mod report;
pub mod rounds;
mod row;
mod target;

pub use meter::{Meter, Window};
pub use row::{Better, Entry, Figure, LIMIT, OURS, Row, Section, WITHOUT};
pub use target::{Peers, Target};
