//! Sleeps, timeouts, intervals and clocks, through the public API.

mod binding;
mod clocks;
mod intervals;
mod memory;
mod order;
mod sleeps;
mod support;
mod timeouts;
