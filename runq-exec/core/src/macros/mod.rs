//! `select!`, `join!` and `try_join!`, and what their expansions use. Not a public interface.

mod branches;
mod join;
mod joined;
mod select;

pub use crate::unwind::Guarded;
pub use branches::{Branches, Round};
pub use joined::Joined;
