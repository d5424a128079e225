//! What a run's faults mean for its verdict.

mod cause;
mod syntax;
mod test_code;
mod told;

pub use cause::describe;
pub use test_code::Sources;
pub use told::was_told;
