//! Replay tokens. Every later release must read what this one writes.
//!
//! A token is `runq`, the format's number, `-`, and then some bytes and their two-byte checksum in
//! unpadded base 32: lower case, and low bits first. `two` and `format_one` give each format's
//! bytes.

mod issue;
mod text;
mod two;

pub use issue::issue;
pub(crate) use issue::load;
pub use text::{Token, hash_of_test};
