//! The reactor, through `io::Async` and `signal`; files and child processes.

#![cfg(unix)]

mod binding;
mod files;
#[cfg(target_os = "linux")]
mod idle;
mod pipes;
mod processes;
mod short_reads;
mod signals;
mod support;
