//! The command, as a user runs it, on small projects in temporary folders.
//!
//! The tests that build a project are ignored, and `.ci/command` runs them.

mod builds;
mod config;
mod fixture;
#[cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
mod linking;
mod no_swap;
mod scripts;
#[cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
mod search;
mod stopping;
mod swap;
mod testing;
mod usage;
mod workspaces;
