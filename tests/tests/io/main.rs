//! The reactor, through `io::Async` and `signal`.

#![cfg(unix)]

mod binding;
#[cfg(target_os = "linux")]
mod idle;
mod pipes;
mod short_reads;
mod signals;
mod support;
