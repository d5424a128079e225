//! The command, as a user runs it, on small projects in temporary folders.
//!
//! The tests that build a project are ignored, and `.ci/command` runs them.

mod builds;
#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
mod files;
mod fixture;
#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
mod limits;
#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
mod reports;
#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
mod search;
#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
mod searched;
mod stopping;
mod swap;
mod testing;
mod usage;
