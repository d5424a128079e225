//! Replay tokens of format 1, as the first release wrote them.
//!
//! Users keep tokens in their tests and bug reports, so every release must replay these. Never change
//! a token, a digest or a program here to get a pass.

#![cfg(unix)]

mod attribute;
mod deviations;
mod numbered;
mod programs;
mod replay;
