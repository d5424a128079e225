//! Dumps, counters and reports of slow polls.

mod dumps;
mod remote;
mod slow_polls;
mod stats;
mod waits;
