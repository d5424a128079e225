//! Replay tokens. Every later release must read what this one writes.
//!
//! A token is `runq`, the format's number, `-`, and then some bytes and their two-byte checksum in
//! unpadded base 32: lower case, and low bits first. `one` and `two` give each format's bytes.

mod bytes;
mod contents;
mod one;
mod text;
mod two;

pub use bytes::{hash, hash_of_test};
pub use contents::{Contents, Schedule};
pub use text::{MAX_LEN, Token};
