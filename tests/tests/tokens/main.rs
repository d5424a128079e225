//! Replay tokens, as the release that brought each format wrote them.
//!
//! Users keep tokens in their tests and bug reports, so every release must replay these. Never change
//! a token, a digest or a program here to get a pass.

#![cfg(unix)]

mod attribute;
mod deviations;
mod format_two;
mod http;
mod numbered;
mod programs;
mod replay;
