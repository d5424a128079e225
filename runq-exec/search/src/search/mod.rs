//! Many runs: which to make, and what to do with one that fails. All that a search knows of a test
//! comes from records, so its runs may be made anywhere.

mod check;
mod options;
mod portfolio;
#[cfg(feature = "internals")]
pub(super) mod processes;
mod runner;
mod shrink;
mod sites;
mod source;
mod summary;
mod sweep;
mod tree;

pub(super) use check::check;
pub(super) use options::Options;
pub use summary::Summary;
