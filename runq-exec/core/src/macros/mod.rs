//! `select!`, `join!` and `try_join!`, and what their expansions use. Not a public interface.

mod branches;
mod join;
mod joined;
mod select;

#[cfg(feature = "sim")]
pub use crate::sim::attribute::{Judge, Rejected, Returned, Test, Verdict};
pub use crate::unwind::Guarded;
pub use branches::{Branches, Round};
pub use joined::Joined;

/// Has `cargo runq test` run this test for real.
pub fn require_real() {
    if let Some(director) = crate::executor::director::of_process() {
        director.leave("it is a `#[runq_exec::test(real)]`");
    }
}
