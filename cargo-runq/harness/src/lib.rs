//! The part of a search that runs inside a test binary.
//!
//! `cargo runq test` links this crate into each libtest binary, unless it is given `--real`. No
//! other build has it.
